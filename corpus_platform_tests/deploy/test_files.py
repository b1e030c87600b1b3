"""What the deployment's files promise, and that they agree with each other."""

import importlib.metadata
import re

import dagster as dg
import pytest
import yaml

from corpus_platform_tests.deploy.services import (
    DEPLOY,
    compose_config,
    instructions,
    resolved_services,
)
from corpus_platform_tests.servers import LOOPBACK
from corpus_platform_tests.workspace import ROOT

pytestmark = pytest.mark.deploy

NEEDED = {"POSTGRES_PASSWORD": "one", "S3_SECRET": "two", "CORPUS_PROJECT": "/srv/project"}
VALUES = yaml.safe_load((DEPLOY / "kubernetes/values.yaml").read_text())
RAY = yaml.safe_load((DEPLOY / "kubernetes/ray-cluster.yaml").read_text())
[CODE] = VALUES["dagster-user-deployments"]["deployments"]


def under(key, value):
    """Every value of this key, at any depth."""
    pairs = value.items() if isinstance(value, dict) else ()
    for name, own in enumerate(value) if isinstance(value, list) else pairs:
        yield from [own] if name == key else under(key, own)


@pytest.mark.parametrize("missing", NEEDED)
def test_compose_refuses_to_start_without_a_password_or_a_project(missing):
    others = {name: value for name, value in NEEDED.items() if name != missing}
    for variables in (others, others | {missing: ""}):
        result = compose_config(**variables)
        assert result.returncode and missing in result.stderr


def test_compose_publishes_only_on_loopback():
    services = resolved_services(**NEEDED)
    published = {
        (name, port["host_ip"]) for name, own in services.items() for port in own.get("ports", [])
    }
    assert published == {("webserver", LOOPBACK), ("s3", LOOPBACK)}
    assert not [*under("network_mode", services), *under("privileged", services)]


def test_compose_has_the_settings_of_corpus_ui():
    own, local = (yaml.safe_load((at / "dagster.yaml").read_text()) for at in (DEPLOY, ROOT))
    assert {key: own[key] for key in local} == local


def test_the_image_is_not_root_and_gets_only_what_it_copies():
    assert instructions("USER") == [["1000:1000"]]
    rules = re.findall(r"^[^#\n].*", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    copied = {name for *names, _ in instructions("COPY") for name in names}
    assert rules[0] == "*"
    assert {rule[1:] for rule in rules if rule.startswith("!")} == copied
    assert all((ROOT / name).exists() for name in copied)


def test_kubernetes_exposes_nothing_and_holds_no_password():
    assert (VALUES["dagsterWebserver"]["service"]["type"], *under("serviceType", RAY)) == (
        "ClusterIP",
    ) * 2
    off = [VALUES[name]["enabled"] for name in ("ingress", "telemetry", "postgresql")]
    assert off == [False] * 3
    assert VALUES["generatePostgresqlPasswordSecret"] is False
    assert VALUES["postgresql"]["postgresqlPassword"] == ""
    assert list(under("runAsNonRoot", [VALUES, RAY])) == [True] * 5


def test_dagster_and_ray_agree_on_the_image_the_address_and_the_token():
    image = f"corpus-platform:{importlib.metadata.version('corpus-platform')}"
    assert {"{repository}:{tag}".format(**own) for own in under("image", VALUES)} == {image}
    assert set(under("image", RAY)) == {image}
    assert RAY["spec"]["rayVersion"] == importlib.metadata.version("ray")
    variables = {own["name"]: own for own in CODE["env"]}
    [port] = [own["containerPort"] for own in next(under("ports", RAY)) if own["name"] == "client"]
    assert variables["RAY_ADDRESS"]["value"] == f"ray://{RAY['metadata']['name']}-head-svc:{port}"
    secret = variables["RAY_AUTH_TOKEN"]["valueFrom"]["secretKeyRef"]["name"]
    assert RAY["spec"]["authOptions"] == {"mode": "token", "secretName": secret}


def test_the_manual_makes_every_secret_that_is_needed():
    names = {VALUES["global"]["postgresqlSecretName"], *under("secretName", RAY)}
    names |= set(under("name", [*under("envSecrets", VALUES), *under("secretRef", RAY)]))
    made = re.findall(r"create secret generic (\S+)", (ROOT / "docs/deploy.md").read_text())
    assert names <= set(made)


def test_dagster_takes_the_charts_launcher(tmp_path):
    launcher = VALUES["runLauncher"]["config"]["customRunLauncher"]
    (tmp_path / "dagster.yaml").write_text(yaml.safe_dump({"run_launcher": launcher}))
    with dg.DagsterInstance.from_config(str(tmp_path)) as instance:
        assert type(instance.run_launcher) is dg.DefaultRunLauncher
