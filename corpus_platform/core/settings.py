"""The base of every recipe section, and the kinds of value that they share."""

import re
from decimal import Decimal
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StringConstraints,
)

_SCALES = {"": 1, "k": 10**3, "m": 10**6, "b": 10**9, "g": 10**9, "t": 10**12}


class Settings(BaseModel):
    """A recipe section. Unknown keys are errors, and attribute docstrings are its reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        serialize_by_alias=True,
        defer_build=True,
    )


def _parse_count(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    plain = re.sub(r"[_ ]|,(?=\d{3}(\D|$))", "", value.lower())
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?(?:e\+?\d{1,2})?)(?:([kmgt])b?|(b))?", plain)):
        raise ValueError("expected a count such as 50000, 32K, 1.5M or 50B")
    return int(Decimal(match[1]) * _SCALES[match[2] or match[3] or ""])


def parse_percent(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"\s*\d+(\.\d+)?\s*%\s*", value):
        return float(Decimal(value.strip().removesuffix("%")) / 100)
    return value


def as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def lower_case(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Count = Annotated[int, BeforeValidator(_parse_count), Field(gt=0, lt=2**62)]
Number = Annotated[float, BeforeValidator(parse_percent)]
Share = Annotated[Number, Field(ge=0, le=1)]
# Names become folders, asset keys and column values, so they hold no separators.
Name = Annotated[str, StringConstraints(pattern=r"^\w[\w.\-]*$", max_length=100)]
Label = Annotated[Name, BeforeValidator(lower_case)]
AnyCase = BeforeValidator(lower_case)


T = TypeVar("T")


def _switch(value: Any) -> Any:
    return None if value is False else {} if value is True or value is None else value


# A section that `false` turns off. In Python, off is None.
Switch = Annotated[
    T | None, BeforeValidator(_switch), PlainSerializer(lambda value: value or False)
]
# A section that may be left empty.
Section = Annotated[T, BeforeValidator(lambda value: {} if value is None else value)]
