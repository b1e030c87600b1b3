"""Any bytes give records or an error that names the file: no crash, hang or silent loss."""

import datetime
import decimal
import gzip

import pyarrow as pa
import pytest

from corpus_platform.core.errors import InputError
from corpus_platform.sources.decoding import stream_of
from corpus_platform.sources.jsonl import read_jsonl
from corpus_platform.sources.settings import FieldNames
from corpus_platform_tests.fuzzing.fuzzer import fuzz, mutated, pumped, soup
from corpus_platform_tests.fuzzing.samples import MARKS, SAMPLES, TEXTS, any_json
from corpus_platform_tests.sources.files import arrow, parquet, rows_of, tarred, texts_of, zipped

pytestmark = pytest.mark.slow

SETTINGS = [
    *[{}] * 6,
    {"on_damage": "salvage"},
    {"html": "fast", "join_title": True, "split_on": "lines"},
    {"since": "2024", "split_on": "blank_lines", "shard_bytes": 500},
    {"preset": "redpajama", "skip_splits": "test"},
    {"fields": {"text": ["title", "text"], "id": "meta.n"}},
    {"fields": {"html": "text"}, "records": "a.rows"},
    *({"encoding": name} for name in ("utf-16", "gbk", "utf-7")),
]
TEXT_FILES = "a.jsonl array.json a.csv a.tsv a.txt a.srt a.html a.xml a.rss a.atom a.wet".split()


def read(workspace, name, content, **settings):
    """The rows, or None if the file was refused."""
    try:
        rows = rows_of(workspace, name, content, **settings)
    except InputError as error:
        assert name in str(error) and len(str(error).encode()) < 1000, error
        return None
    except BaseException as error:
        error.add_note(f"{settings} {content[:500]}")
        raise
    assert len({row["id"] for row in rows}) == len(rows)
    return rows


def is_silent(rows):
    """A file without records raises a warning of its own."""
    return rows and not any(row["problem"] or row["raw_drop"] for row in rows)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_read_or_named(workspace, name):
    sample = SAMPLES[name]
    sound = texts_of(workspace, name, sample.content)
    assert sound and all(sound)

    def trial(rng):
        content, settings = mutated(rng, sample.content, sample.tokens), rng.choice(SETTINGS)
        rows = read(workspace, name, content, **settings)
        if settings or not is_silent(rows):
            return
        if sample.shows == "damage":
            assert [row["text"] for row in rows] == sound, content[:300]
        if sample.shows == "marks":
            lost = [m for m in MARKS if m.encode() in content and m not in str(rows)]
            assert not lost, (lost, rows[0], content[:600])

    fuzz(30, trial)


def test_any_content_under_any_name_and_wrapping(workspace):
    def trial(rng):
        name, sample = rng.choice(list(SAMPLES)), rng.choice(list(SAMPLES.values()))
        content = rng.choice(
            [sample.content, soup(rng, SAMPLES[name].tokens), mutated(rng, sample.content)]
        )
        wrapped = [gzip.compress(content), zipped({name: content}), tarred({name: content})]
        read(workspace, name, rng.choice([content, *wrapped]), **rng.choice(SETTINGS))

    fuzz(200, trial)


@pytest.mark.parametrize("name", TEXT_FILES)
def test_long_runs_do_not_hang(workspace, name):
    sample = SAMPLES[name]

    def trial(rng):
        read(workspace, name, pumped(rng, sample.content, sample.tokens), **rng.choice(SETTINGS))

    fuzz(1, trial)


KEYS = "text Text html id url title date meta split columns data 0 1 a rows a.rows".split()


def test_json_of_any_shape(workspace):
    def trial(rng):
        content = "\n".join(any_json(rng, KEYS) for _ in range(rng.randint(1, 3)))
        read(workspace, rng.choice(["a.json", "a.jsonl"]), content, **rng.choice(SETTINGS))

    fuzz(200, trial)


_NUMBERS = pa.array([0, 1_717_113_600_123_456_789, 2**63 - 1])
_WORDS = pa.array([TEXTS[0], "", None])
COLUMNS = [
    *(_NUMBERS.view(pa.timestamp(unit, zone)) for unit in ("ms", "ns") for zone in (None, "Mars")),
    *map(_NUMBERS.view, (pa.duration("ns"), pa.duration("s"), pa.uint64(), pa.float64())),
    *map(_WORDS.cast, (pa.string(), pa.large_string(), pa.binary())),
    _WORDS.dictionary_encode(),
    pa.nulls(3),
    pa.array([0, 2**31 - 1, None], pa.date32()),
    pa.array([1, 86_399_999_999_999, None], pa.time64("ns")),
    pa.array([datetime.time(1), None, None]),
    pa.array([decimal.Decimal("1" * 30), decimal.Decimal("0.5"), None]),
    pa.array([b"\xff", b"\0", b"a"]),
    pa.array([b"\xff", b"\0", b"a"]).view(pa.string()),
    pa.array([float("inf"), float("nan"), 1e300]),
    pa.array([bytes(16), None, None], pa.uuid()),
    pa.array([[(1, "a"), (1, "b")], [], None], pa.map_(pa.int8(), pa.string())),
]


def any_column(rng, depth=2):
    match rng.randrange(5) if depth else 2:
        case 0:
            return pa.ListArray.from_arrays([0, 2, 2, 3], any_column(rng, depth - 1))
        case 1:
            parts = [any_column(rng, depth - 1) for _ in range(2)]
            return pa.StructArray.from_arrays(parts, rng.choices(KEYS[:6], k=2))
    return rng.choice(COLUMNS)


def test_tables_of_any_types_give_a_record_for_each_row(workspace):
    def trial(rng):
        names = rng.choices(KEYS[:8], k=rng.randint(1, 4))
        table = pa.table([any_column(rng) for _ in names], names)
        name, write = rng.choice([("a.parquet", parquet), ("a.arrow", arrow)])
        rows = read(workspace, name, write(table), **rng.choice(SETTINGS[:6] + SETTINGS[7:]))
        assert rows is None or len(rows) == 3, table.schema

    fuzz(150, trial)


def test_dates_in_any_shape(workspace):
    pieces = "2024 05 31 0 9999 99999999999 - / . : 年 月 日 T Z + May Tue am UTC ٣ ² e".split()

    def trial(rng):
        dates = [soup(rng, [*pieces, " ", "\n", "\0"], 8) for _ in range(50)]
        records = [{"text": "a", "date": date} for date in dates]
        rows = read(workspace, "a.jsonl", records, since="2024", date_order="dmy")
        assert [row["problem"] for row in rows] == [None] * 50

    fuzz(30, trial)


def test_json_lines_read_the_same_with_and_without_the_kernel():
    def trial(rng):
        sample = SAMPLES[rng.choice(["a.jsonl", "escaped.jsonl"])]
        content = sample.content + b"\n" + mutated(rng, sample.content, sample.tokens)
        quick, plain = (
            list(read_jsonl(stream_of(iter([content])), names)) for names in (FieldNames(), None)
        )
        for _, record in quick:
            if isinstance(record, dict) and isinstance(record.get("text"), memoryview):
                record["text"] = str(record["text"], "utf-8")
        assert quick == plain, content

    fuzz(500, trial)
