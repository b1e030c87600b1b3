"""How a recipe names a plug-in, and other values that have a short form."""

from typing import Annotated

from pydantic import BeforeValidator, ConfigDict, Field

from corpus_platform.core.settings import Settings


class PluginSettings(Settings):
    """A class named as `module:Class`. Other keys are its settings."""

    model_config = ConfigDict(extra="allow")

    use: str = Field(pattern=r"^[\w.]+:\w+$")


def short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str | list) else value)


PluginEntry = Annotated[PluginSettings, short_for("use")]
