"""Before each start under Compose: bring Dagster's tables up to date, and make the bucket."""

import os
import time

import boto3
from botocore.exceptions import BotoCoreError, ClientError
from dagster import DagsterInstance

_WAIT_SECONDS = 120


def make_bucket(name: str) -> None:
    """The server takes some seconds to start."""
    client, deadline = boto3.client("s3"), time.monotonic() + _WAIT_SECONDS
    while True:
        try:
            if name not in [bucket["Name"] for bucket in client.list_buckets()["Buckets"]]:
                client.create_bucket(Bucket=name)
            return
        except (BotoCoreError, ClientError) as error:
            if time.monotonic() > deadline:
                raise SystemExit(f"Cannot make the bucket {name}: {error}") from error
            time.sleep(1)


if __name__ == "__main__":
    with DagsterInstance.get() as instance:
        instance.upgrade()
    make_bucket(os.environ["CORPUS_BUCKET"])
