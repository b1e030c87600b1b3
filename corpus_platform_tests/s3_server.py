"""A real S3 server on loopback: SeaweedFS, whose `weed` must be on the PATH."""

import json
import secrets
import subprocess
import time

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from corpus_platform_tests.servers import free_ports

_SERVICES = ("master", "volume", "filer", "s3")


class S3Server:
    """`host` is for a test inside a network namespace."""

    def __init__(self, folder, host="127.0.0.1"):
        names = [f"-{service}.port{kind}" for service in _SERVICES for kind in ("", ".grpc")]
        ports = dict(zip(names, free_ports(len(names)), strict=True))
        self.folder, self.port, secret = folder, ports["-s3.port"], secrets.token_hex(8)
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{host}:{self.port}",
            "AWS_ACCESS_KEY_ID": "tests",
            "AWS_SECRET_ACCESS_KEY": secret,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        keys = [{"accessKey": "tests", "secretKey": secret}]
        actions = ["Admin", "Read", "Write", "List", "Tagging"]
        identities = [{"name": "tests", "credentials": keys, "actions": actions}]
        (folder / "s3.json").write_text(json.dumps({"identities": identities}))
        self._command = [
            *("weed", "server", "-s3", f"-dir={folder}", f"-s3.config={folder}/s3.json"),
            *("-ip=127.0.0.1", "-ip.bind=127.0.0.1", f"-s3.ip.bind={host}", "-s3.port.iceberg=0"),
            *("-master.telemetry=false", "-master.volumeSizeLimitMB=1024", "-volume.max=200"),
            *(f"{name}={port}" for name, port in ports.items()),
        ]
        self.client = boto3.Session("tests", secret, region_name="us-east-1").client(
            "s3",
            endpoint_url=self.environment["AWS_ENDPOINT_URL"],
            config=Config(retries={"total_max_attempts": 1}),
        )

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(self._command, cwd=self.folder, stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while self.process.poll() is None and time.monotonic() < deadline:
            try:
                if not self.client.list_buckets()["Buckets"]:
                    self.client.create_bucket(Bucket="corpus")
                self.client.put_object(Bucket="corpus", Key="ready", Body=b"." * 5000)
                return
            except BotoCoreError, ClientError:
                time.sleep(0.2)
        self.kill()
        raise RuntimeError((self.folder / "log").read_text()[-3000:])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def new_folder(self):
        return f"s3://corpus/{secrets.token_hex(4)}"
