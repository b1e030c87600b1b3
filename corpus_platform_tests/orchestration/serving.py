"""`corpus ui` and a webhook on loopback, for tests and the benchmark."""

import json
import os
import signal
import socket
import subprocess
import threading
import time
import urllib.request
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import psutil

from corpus_platform_tests.workspace import CORPUS


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s"
        time.sleep(0.25)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def kill_tree(pid):
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(pid)
        for each in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                each.kill()


class Webhook(HTTPServer):
    def __init__(self):
        self.messages, self.status = [], 200
        hook = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                if hook.status == 200:
                    hook.messages.append(body["message"])
                self.send_response(hook.status)
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/s3cret"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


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
