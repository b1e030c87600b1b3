"""Dates as records spell them, in ISO 8601."""

import datetime
import functools
import re
import warnings

_LONGEST = 64
_ISO = re.compile(r"\d{4}(-\d\d(-\d\d([T ]\d\d.*)?)?)?", re.ASCII)
_YEAR_FIRST = re.compile(
    r"(\d{4})\s*[-/.年]\s*(\d\d?)(?:\s*[-/.月]\s*(\d\d?)\s*[日号]?|\s*月)?(.*)"
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(\d{6})?")
_EPOCH = re.compile(r"(\d{9,10})(\d{3})?(\.\d+)?")
_SPREADSHEET_DAY = re.compile(r"[345]\d{4}(\.\d+)?")
_YEAR_LAST = re.compile(r"\d\d?[-/.]\d\d?[-/.]\d{2,4}\b")
_CRAWL_WEEK = re.compile(r"(?<!\d)(20\d\d)-([0-4]\d|5[0-2])(?![\d-])")


def is_iso(date: str) -> bool:
    return bool(_ISO.fullmatch(date))


def is_ambiguous(date: str) -> bool:
    """Of a date that `iso_date` left as written: only the order of its parts is unknown."""
    return bool(_YEAR_LAST.match(date)) and is_iso(iso_date(date, "dmy"))


@functools.lru_cache(4096)
def iso_date(written: str, order: str | None) -> str:
    """A date that cannot be read, or can be read in two ways, stays as written."""
    date = " ".join(written.split())[:_LONGEST]
    try:
        if is_iso(date):
            return date
        if found := _COMPACT.fullmatch(date) or _YEAR_FIRST.fullmatch(date):
            day = datetime.date(int(found[1]), int(found[2]), int(found[3] or 1)).isoformat()
            return day if found[3] else day[:7]
        if found := _EPOCH.fullmatch(date):
            moment = datetime.datetime.fromtimestamp(int(found[1]), datetime.UTC)
            return moment.strftime("%Y-%m-%dT%H:%M:%SZ")
        if _SPREADSHEET_DAY.fullmatch(date):
            return (datetime.date(1899, 12, 30) + datetime.timedelta(int(date[:5]))).isoformat()
        readings = {_parse(date, each) for each in (order or "dmy", order or "mdy")}
    except ValueError, OverflowError:
        return written
    return readings.pop() if len(readings) == 1 else written


def _parse(date: str, order: str) -> str:
    from dateutil import parser

    with warnings.catch_warnings(action="ignore"):
        # Two defaults, to see that the text itself gave the year, the month and the day.
        first, second = (
            parser.parse(date, default=default, dayfirst=order == "dmy").date()
            for default in (datetime.datetime(2001, 1, 1), datetime.datetime(2003, 3, 3))
        )
    if first != second:
        raise ValueError(date)
    return str(first.isoformat())


def crawl_week(file: str) -> str | None:
    """The Monday of the crawl that a name such as `2020-40_zh_head` gives."""
    if not (found := _CRAWL_WEEK.search(file)):
        return None
    return datetime.date.fromisocalendar(int(found[1]), max(1, int(found[2])), 1).isoformat()
