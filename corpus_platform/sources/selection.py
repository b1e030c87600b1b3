"""Which records a source wants: by subset, split and date."""

from typing import Any

from corpus_platform.sources.dates import crawl_week, is_ambiguous, is_iso
from corpus_platform.sources.fields import look_up
from corpus_platform.sources.limits import RefusedError
from corpus_platform.sources.names import names_split
from corpus_platform.sources.presets import PRESETS, plain_name
from corpus_platform.sources.settings import ReadSettings


def skips_file(settings: ReadSettings, name: str) -> bool:
    """Whether its name puts it in a split or subset that is left out, so that it is not fetched."""
    subset = _subset_of_file(settings, name)
    return names_split(name, settings.skip_splits) or bool(
        subset and _is_unwanted(settings, subset)
    )


def _subset_of_file(settings: ReadSettings, name: str) -> str:
    if settings.preset != "redpajama":
        return ""
    known = set(map(plain_name, PRESETS["redpajama"].domains))
    parts = (plain_name(part.partition(".")[0]) for part in name.split("/"))
    return next((part for part in parts if part in known), "")


def _is_unwanted(settings: ReadSettings, subset: str) -> bool:
    if settings.subsets:
        return subset not in map(plain_name, settings.subsets)
    return subset in map(plain_name, settings.skip_subsets)


class Selection:
    """For the records of one file."""

    def __init__(self, settings: ReadSettings, file: str) -> None:
        self._settings = settings
        preset = PRESETS.get(settings.preset or "")
        self._paths = [name.split(".") for name in preset.subset_fields] if preset else []
        self._domains = {plain_name(k): v for k, v in preset.domains.items()} if preset else {}
        self._by_file = _subset_of_file(settings, file)
        self._is_redpajama = settings.preset == "redpajama"
        self.date = crawl_week(file) if preset and preset.dated_by_file else None
        """For records without their own."""
        self.sorts = bool(self._paths or settings.skip_splits)
        self.has_window = bool(settings.since or settings.until)

    def sort(self, record: dict[str, Any]) -> tuple[str | None, str | None]:
        """The reason to drop the record, and its domain."""
        subset = self._subset(record)
        domain = self._domains.get(subset)
        if _is_unwanted(self._settings, subset):
            return "subset", domain
        is_held_out = str(record.get("split")).lower() in self._settings.skip_splits
        return "held_out_split" if is_held_out else None, domain

    def outside_window(self, date: str | None) -> str | None:
        settings = self._settings
        if date and is_iso(date):
            since, until = (settings.since or "")[: len(date)], settings.until or "9999"
            return None if since <= date and date[: len(until)] <= until else "time_window"
        if date and is_ambiguous(date):
            raise RefusedError(
                f"the date {date:.10} can be read in two ways. "
                "Set the source's `date_order` to dmy or mdy."
            )
        return "undated" if settings.undated == "drop" else None

    def _subset(self, record: dict[str, Any]) -> str:
        for path in self._paths:
            if isinstance(name := look_up(record, path), str):
                return plain_name(name)
        return self._by_file or (_redpajama_subset(record) if self._is_redpajama else "")


def _redpajama_subset(record: dict[str, Any]) -> str:
    """Three of its subsets do not name themselves, but have keys of their own."""
    meta = record.get("meta")
    if not isinstance(meta, dict):
        return "commoncrawl" if "pred_label" in record else ""
    if "wikipedia.org" in str(meta.get("url")):
        return "wikipedia"
    return "book" if meta.keys() & {"short_book_title", "title"} else ""
