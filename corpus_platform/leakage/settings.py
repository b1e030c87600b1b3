"""The recipe's `benchmarks` and `holdout` sections."""

import datetime
import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from corpus_platform.core.settings import AnyCase, Count, Label, Name, Settings, Share, as_list

Names = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(as_list)]
DEFAULT_SPLIT = "validation"
_DEFAULT_DOCUMENTS = 500


class ItemFields(Settings):
    """Where an item's parts are, if not under their usual names. A dot reaches into an object."""

    question: Names = []
    """Fields that are joined into the question."""
    choices: Names = []
    """One field with a list, or one field per choice."""
    answer: Names = []
    """A worked answer is matched on its own, if it is long."""


class Benchmark(Settings):
    """An evaluation set to keep out of training. A bare path stands for `{path: ...}`."""

    path: Annotated[Names, Field(min_length=1)]
    """A file, folder or glob, or a list of them: JSONL, JSON, CSV, TSV, Parquet or text."""
    action: Annotated[Literal["drop", "cut"], AnyCase] = "drop"
    """Drop a document that holds an item, or cut the item out of it."""
    fields: ItemFields = ItemFields()


def _day(value: Any) -> Any:
    parts = re.fullmatch(r"(\d{4})(?:\D(\d\d?)(?:\D(\d\d?))?)?[年月日]?", str(value).strip())
    parts = parts or re.fullmatch(r"(\d{4})(\d\d)(\d\d)", str(value))
    if not parts:
        raise ValueError("expected a date with the year first, such as 2024-06-01")
    return datetime.date(*(int(part or 1) for part in parts.groups()))


class HeldOutSet(Settings):
    """A split kept from training. Its documents meet every condition that is given."""

    documents: Count | None = None
    """So many per domain and language. Default: 500, or all that `since` or `sources` give."""
    share: Annotated[Share, Field(gt=0)] | None = None
    """Or this share of each domain and language."""
    since: Annotated[datetime.date, BeforeValidator(_day)] | None = None
    """Documents of this day or later. Training gets none of those, from any source."""
    sources: Annotated[list[Name], BeforeValidator(as_list)] = []
    """Documents of these sources. Training gets none of those."""
    max_overlap: Share = 0.2
    """A document is pruned if training has more of its n-grams, or one of its long sentences."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.documents and self.share:
            raise ValueError("give `documents` or `share`, not both")
        return self

    @property
    def reserves(self) -> bool:
        return bool(self.since or self.sources)

    def size(self, available: int) -> int:
        """A draw from training documents leaves at least half of them."""
        wanted = self.documents or (available if self.reserves else _DEFAULT_DOCUMENTS)
        wanted = round(self.share * available) if self.share else wanted
        return min(wanted, available if self.reserves else available // 2)


def _by_split(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return {DEFAULT_SPLIT: {}} if value else {}
    if isinstance(value, dict) and not all(isinstance(own, dict | None) for own in value.values()):
        return {DEFAULT_SPLIT: value}
    return {name: own or {} for name, own in value.items()} if isinstance(value, dict) else value


def _not_train(sets: dict[str, HeldOutSet]) -> dict[str, HeldOutSet]:
    if "train" in sets:
        raise ValueError("`train` is the training split; give a held-out set another name")
    return sets


Holdout = Annotated[dict[Label, HeldOutSet], BeforeValidator(_by_split), AfterValidator(_not_train)]
