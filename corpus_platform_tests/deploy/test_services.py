"""The Compose file's services together, from an empty database to releases on S3."""

import ipaddress
import os
import secrets
import subprocess

import boto3
import psutil
import pytest
import requests

import corpus_platform
from corpus_platform_tests.deploy.services import DEPLOY, Stack, running
from corpus_platform_tests.orchestration.serving import Ui
from corpus_platform_tests.processes import wait_for
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.servers import LOOPBACK, free_port
from corpus_platform_tests.workspace import Workspace

pytestmark = pytest.mark.deploy


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Workspace(tmp_path_factory.mktemp("project"))
    project.write("data/a.jsonl", bilingual(30))
    project.configure()
    return project


@pytest.fixture(scope="module")
def stack(tmp_path_factory, project):
    passwords = {
        name: f"{secrets.token_hex(8)}/+@$: %" for name in ("POSTGRES_PASSWORD", "S3_SECRET")
    }
    folder = tmp_path_factory.mktemp("services")
    with Stack(
        folder, CORPUS_PROJECT=str(project.folder), CORPUS_WORKERS="1", **passwords
    ) as stack:
        stack.up()
        stack.ui = Ui(stack.ports[3000], None)
        stack.wait_for(stack.ui.assets)
        yield stack


def test_the_sensor_builds_releases_into_s3(stack, project, monkeypatch):
    for name, value in (settings := stack.environment("code")).items():
        if name.startswith("AWS_"):
            monkeypatch.setenv(name, value)

    def builds():
        runs = [run["status"] for run in stack.ui.runs() if run["jobName"] == "build"]
        assert "FAILURE" not in runs, (stack.folder / "code.log").read_text()[-3000:]
        assert "FAILURE" not in [tick["status"] for tick in stack.ui.ticks()[:1]], stack.folder
        return runs

    stack.wait_for(lambda: builds() == ["SUCCESS"])
    project.write("new/a.jsonl", bilingual(30, 30))
    project.configure(sources={"data": "data", "新闻": "new"})
    stack.wait_for(lambda: builds() == ["SUCCESS"] * 2)
    stack.wait_for(lambda: stack.ui.assets().get("新闻/raw") == ["a.jsonl"])

    versions = [
        each["version"]
        for each in corpus_platform.releases(project.recipe, store=settings["CORPUS_STORE"])
    ]
    assert len(versions) == 2
    assert not (project.folder / ".corpus").exists()
    assert project.build().version in versions
    logs = boto3.Session().client("s3").list_objects_v2(Bucket="corpus", Prefix="logs/")["Contents"]
    assert any(entry["Key"].endswith(".err") and entry["Size"] for entry in logs)
    assert not list(stack.folder.glob("**/runs.db"))


def test_preparing_again_changes_nothing(stack):
    stack.start("prepare")
    assert stack.processes["prepare"].wait() == 0


def test_s3_refuses_strangers(stack):
    url = stack.environment("code")["AWS_ENDPOINT_URL"]
    assert requests.get(f"{url}/corpus").status_code == 403
    assert requests.put(f"{url}/corpus/a", b"a").status_code == 403


def test_no_service_opens_a_port_that_the_file_does_not_bind(stack):
    parents = [psutil.Process(own.pid) for own in stack.processes.values() if own.poll() is None]
    family = {each.pid for parent in parents for each in (parent, *parent.children(True))}
    listening = [
        c.laddr for c in psutil.net_connections() if c.status == "LISTEN" and c.pid in family
    ]
    assert set(stack.ports.values()) <= {address.port for address in listening}
    hosts = (ipaddress.ip_address(address.ip.removeprefix("::ffff:")) for address in listening)
    assert all(host.is_loopback for host in hosts), listening


def test_the_proxy_lets_in_only_those_who_log_in(stack, tmp_path):
    login, url = ("me", secrets.token_hex(8)), f"http://{LOOPBACK}:{free_port()}"
    hashing = ["caddy", "hash-password", "--bcrypt-cost", "4", "--plaintext", login[1]]
    environment = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "CORPUS_UI_URL": url,
        "UI_PORT": str(stack.ports[3000]),
        "LOGIN_NAME": login[0],
        "LOGIN_HASH": subprocess.check_output(hashing, text=True).strip(),
    }
    socket = {
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Version": "13",
        "Sec-WebSocket-Key": "A" * 22 + "==",
        "Sec-WebSocket-Protocol": "graphql-ws",
    }

    def statuses(auth, origin=url):
        """Of a query, and of the socket that follows a run."""
        asked = {"url": f"{url}/graphql", "auth": auth}
        query = requests.post(json={"query": "{version}"}, headers={"Origin": origin}, **asked)
        with requests.get(headers=socket | {"Origin": origin}, stream=True, **asked) as upgrade:
            return query.status_code, upgrade.status_code

    command, log = ["caddy", "run", "--config", DEPLOY / "Caddyfile"], tmp_path / "log"
    with running(command, log, env=environment) as proxy:
        wait_for(lambda: proxy.poll() or "serving initial configuration" in log.read_text())
        assert statuses(login) == (200, 101)
        assert statuses(None) == statuses(("me", "wrong")) == (401, 401)
        assert statuses(login, "http://other.example") == (403, 403)
        assert requests.get(url, auth=login).status_code == 200
