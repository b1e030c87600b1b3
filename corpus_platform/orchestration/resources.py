"""Where a run's tasks go, and how it reaches S3. The launchpad can change both for one run."""

from contextlib import AbstractContextManager

import dagster as dg
from dagster_aws.s3 import S3Resource
from pydantic import Field

from corpus_platform.core.variables import variables
from corpus_platform.engines.engine import Engine
from corpus_platform.stages.engines import open_engine
from corpus_platform.store.store import Store

_AWS_VARIABLES = {
    "endpoint_url": "AWS_ENDPOINT_URL",
    "region_name": "AWS_DEFAULT_REGION",
    "profile_name": "AWS_PROFILE",
    "aws_access_key_id": "AWS_ACCESS_KEY_ID",
    "aws_secret_access_key": "AWS_SECRET_ACCESS_KEY",
    "aws_session_token": "AWS_SESSION_TOKEN",
}


class EngineResource(dg.ConfigurableResource[Engine]):
    """Where tasks run. Every engine gives the same bytes."""

    engine: str = Field(default="local", description="`local` or `ray`.")
    address: str | None = Field(
        default=None, description="Of the Ray cluster. Default: RAY_ADDRESS."
    )
    workers: int | None = Field(default=None, description="Default: one per core.", ge=1)

    def open(self, store: Store) -> Engine:
        return open_engine(store, engine=self.engine, address=self.address, workers=self.workers)


class S3Settings(S3Resource):
    """Where S3 is and who asks. What is left empty follows the standard AWS settings."""

    def get_object_to_set_on_execution_context(self) -> S3Settings:
        """Not a client, for which every run would go looking for credentials."""
        return self

    def applied(self) -> AbstractContextManager[None]:
        """As variables, so that sources, the store and local workers all follow it."""
        given = {variable: getattr(self, field) for field, variable in _AWS_VARIABLES.items()}
        return variables({variable: value for variable, value in given.items() if value})
