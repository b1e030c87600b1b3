"""`corpus ui` and a webhook on loopback, for tests and the benchmark."""

import json
import os
import signal
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress

import psutil

from corpus_platform_tests.processes import kill_tree, wait_for
from corpus_platform_tests.servers import Handler, free_port, serving
from corpus_platform_tests.workspace import CORPUS


class _Alerts(Handler):
    def do_POST(self):
        message = self.posted()["message"]
        if self.server.status == 200:
            self.server.messages.append(message)
        self.send(self.server.status)


@contextmanager
def webhook():
    with serving(_Alerts, messages=[], status=200) as hook:
        hook.url = f"json://127.0.0.1:{hook.server_port}/s3cret"
        yield hook


class Ui:
    def __init__(self, port, home):
        self.url, self.home = f"http://127.0.0.1:{port}", home

    def ask(self, query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(f"{self.url}/graphql", body, headers)
        with urllib.request.urlopen(request, timeout=60) as response:
            answer = json.load(response)
        assert "errors" not in answer, answer
        return answer["data"]

    def assets(self):
        """Their partitions, by name. Nothing until the server is up."""
        try:
            nodes = self.ask("{assetNodes {assetKey {path} partitionKeys}}")["assetNodes"]
        except OSError:
            return {}
        return {"/".join(node["assetKey"]["path"]): node["partitionKeys"] for node in nodes}

    def runs(self):
        """The latest first."""
        query = "{runsOrError {... on Runs {results {runId jobName status}}}}"
        return self.ask(query)["runsOrError"]["results"]

    def backfill_status(self):
        """Of the latest backfill, once it has ended."""
        query = "{partitionBackfillsOrError {... on PartitionBackfills {results {status}}}}"

        def ended():
            status = self.ask(query)["partitionBackfillsOrError"]["results"][0]["status"]
            return status != "REQUESTED" and status

        return wait_for(ended, 240)

    def ticks(self, sensor="rebuild"):
        """The finished ones, the latest first."""
        query = """query($name: String!) {sensorOrError(sensorSelector: {sensorName: $name,
            repositoryName: "__repository__", repositoryLocationName: "corpus"})
            {... on Sensor {sensorState {ticks(limit: 20) {status skipReason timestamp}}}}}"""
        state = self.ask(query, name=sensor)["sensorOrError"].get("sensorState", {})
        return [tick for tick in state.get("ticks", []) if tick["status"] != "STARTED"]

    def wait_until_it_says(self, words, sensor="rebuild"):
        """In a tick that starts after this call."""
        since = time.time()

        def said():
            fresh = (tick for tick in self.ticks(sensor) if tick["timestamp"] > since)
            return any(words in (tick["skipReason"] or "") for tick in fresh)

        wait_for(said)

    def check(self, asset, name):
        """The status that the asset's page shows."""
        query = """query($path: [String!]!) {assetNodeOrError(assetKey: {path: $path})
            {... on AssetNode {assetChecksOrError {... on AssetChecks
            {checks {name executionForLatestMaterialization {status}}}}}}}"""
        node = self.ask(query, path=asset.split("/"))["assetNodeOrError"]
        shown = {c["name"]: c for c in node["assetChecksOrError"]["checks"]}[name]
        return (shown["executionForLatestMaterialization"] or {}).get("status")


@contextmanager
def serve(recipe, home, *options, **environment):
    port = free_port()
    command = [CORPUS, "ui", str(recipe), "--port", str(port), "--workers", "1", *options]
    process = subprocess.Popen(command, env=os.environ | {"DAGSTER_HOME": str(home)} | environment)
    try:
        ui = Ui(port, home)
        wait_for(lambda: process.poll() is not None or ui.assets())
        yield ui
    finally:
        family = psutil.Process(process.pid).children(True) if process.poll() is None else []
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        for pid in (process.pid, *(each.pid for each in family if each.is_running())):
            kill_tree(pid)
        process.wait()
