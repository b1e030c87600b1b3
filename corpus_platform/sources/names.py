"""What a file's name says of it."""

import re
from collections.abc import Iterable

from corpus_platform.sources.settings import Format

COMPRESSION_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz", ".lz4")
PACKED_SUFFIXES = (*COMPRESSION_SUFFIXES, ".zip", ".tar", ".tgz", ".tbz2", ".txz")
_SUFFIXES: dict[Format, str] = {
    "jsonl": ".jsonl .ndjson .jsonlines .jl",
    "json": ".json",
    "parquet": ".parquet .pq",
    "arrow": ".arrow .arrows .feather .ipc",
    "csv": ".csv",
    "tsv": ".tsv .tab",
    "text": ".txt .text .md .markdown .rst .tex",
    "subtitles": ".srt .vtt",
    "html": ".html .htm .xhtml .shtml",
    "xml": ".xml .rss .atom .rdf",
    "warc": ".warc .wet",
}
_FORMATS = {suffix: format for format, own in _SUFFIXES.items() for suffix in own.split()}
_OF_RECORDS = ("jsonl", "json", "parquet", "arrow", "csv", "tsv", "warc")
_HOLD_RECORDS = {*PACKED_SUFFIXES, *(own for own, kind in _FORMATS.items() if kind in _OF_RECORDS)}
_OF_DATA = {*PACKED_SUFFIXES, *_FORMATS}
_HIDDEN = re.compile(r"/(?:\.(?!\.?/)|__MACOSX/|_SUCCESS/)")
ADVICE = {
    ".rar": "it is a RAR archive. Unpack it first.",
    ".7z": "it is a 7z archive. Unpack it first.",
    ".pdf": "it is a PDF. Extract its text first, or give the source a `reader`.",
    **dict.fromkeys(
        ".doc .docx .xls .xlsx .ppt .pptx .odt .ods .wps".split(),
        "it is an Office document. Save it as CSV or as text.",
    ),
}
_PAPERWORK = re.compile(
    r"(readme|licen[cs]e|notice|changelog|(md5|sha\d*)sums?)(([._-](en|zh|cn))*\.(md|txt))?"
    r"|(dataset_infos?|dataset_dict|state)\.json"
)


def last_suffix(name: str) -> str:
    _, dot, suffix = name.rpartition(".")
    return f".{suffix.lower()}" if dot and "/" not in suffix else ""


def format_by_name(name: str) -> Format | None:
    while (suffix := last_suffix(name)) in COMPRESSION_SUFFIXES:
        name = name[: -len(suffix)]
    return _FORMATS.get(suffix)


def is_data(name: str) -> bool:
    return last_suffix(name) in _OF_DATA


def is_hidden(name: str) -> bool:
    """Also the markers that other programs leave."""
    return bool(_HIDDEN.search(f"/{name}/"))


def is_paperwork(name: str) -> bool:
    """A file that describes a data set, such as its README."""
    return bool(_PAPERWORK.fullmatch(name.rpartition("/")[2].lower()))


def hold_records(names: Iterable[str]) -> bool:
    """Beside such files, a README is no document."""
    return not _HOLD_RECORDS.isdisjoint(map(last_suffix, names))


def names_split(name: str, splits: list[str]) -> bool:
    """Whether a word of the name is one of these splits, as in `en/c4-validation.00001.json`."""
    return bool(splits) and not set(re.split(r"[\W_\d]+", name.lower())).isdisjoint(splits)
