import gzip
import json

import pyarrow as pa
import pytest

from corpus_platform import CorpusError
from corpus_platform.leakage.items import find_item_files, read_items
from corpus_platform.leakage.settings import ItemFields
from corpus_platform_tests.sources.files import parquet

QUESTION, CHOICES = (
    "下列哪一条河流最终注入太平洋，长度超过6,000公里，并且流经多个省份？",
    ["长江", "尼罗河", "多瑙河", "恒河"],
)
ROW = f'"{QUESTION}",{",".join(CHOICES)},A'
RECORD = {"question": QUESTION, "choices": CHOICES, "answer": 0}


def lines(record):
    return f"{json.dumps(record)}\n\n{json.dumps(record)}\n"


FILES = {
    "headless.csv": f"{ROW}\n{ROW}\n",
    "indexed.csv": f",Question,A,B,C,D,Answer\n0,{ROW}\n1,{ROW}",
    "excel.CSV": f"\ufeffRivers quiz\r\nQUESTION,A,B,C,D,answer\r\n{ROW}\r\n,,,,,\r\n{ROW}\r\n",
    "gbk.csv": f"题目,A,B,C,D,答案\n{ROW}\n{ROW}\n".encode("gbk"),
    "semicolons.csv": "question;A;B;C;D\n" + f"{QUESTION};{';'.join(CHOICES)}\n" * 2,
    "wide.tsv": ("\t".join([QUESTION, *CHOICES, "A\n"]) * 2).encode("utf-16"),
    "plain.jsonl": lines(RECORD),
    "packed.jsonl.gz": gzip.compress(lines(RECORD).encode()),
    "arc.jsonl": lines(
        {"question": {"stem": QUESTION, "choices": [{"text": c, "label": "A"} for c in CHOICES]}}
    ),
    "labelled.jsonl": lines(
        {
            "Question": QUESTION,
            "options": [f"({n}){c}" for n, c in zip("ABCD", CHOICES, strict=True)],
        }
    ),
    "wrapped.json": json.dumps({"name": "rivers", "examples": [RECORD] * 2}, indent=1),
    "hub.parquet": parquet(
        pa.Table.from_pylist(
            [{"question": QUESTION, "choices": {"text": CHOICES, "label": list("ABCD")}}] * 2
        )
    ),
}


def read(workspace, pattern, **fields):
    return read_items(
        "quiz", find_item_files("quiz", [pattern], workspace.folder), ItemFields(**fields)
    )


@pytest.mark.parametrize("name", FILES)
def test_every_layout_gives_the_same_items(workspace, name):
    workspace.write(f"evals/{name}", FILES[name])
    workspace.write("evals/README.txt", "About this quiz.")
    found = read(workspace, "evals").select(["item", "question", "choices"]).to_pylist()
    assert found == [
        {"item": f"{name}:{n}", "question": QUESTION, "choices": CHOICES} for n in (1, 2)
    ]


def test_a_first_row_of_short_cells_is_an_item_with_its_answer(workspace):
    workspace.write(
        "a.csv", "Which is a gas?,Neon,Iron,Salt,A\nWhich is a metal?,Neon,Iron,Salt,B\n"
    )
    assert read(workspace, "a.csv")["answer"].to_pylist() == ["A", "B"]


def test_unusual_fields_are_named_in_the_error_and_can_be_given(workspace):
    workspace.write("a.jsonl", lines({"frage": {"de": QUESTION}}))
    with pytest.raises(CorpusError, match=r"item 1 has no `question` field \(found frage\)"):
        read(workspace, "a.jsonl")
    assert read(workspace, "*.jsonl", question="frage.de")["question"].to_pylist() == [QUESTION] * 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("b.pdf", "", "matches no data file"),
        ("a.jsonl", "", "is empty"),
        ("a.csv", "question,A\n", "is empty"),
        ("a.jsonl", lines(RECORD) + "{broken", "a.jsonl: record 4: "),
        ("a.jsonl.gz", FILES["packed.jsonl.gz"][:-20], "a.jsonl.gz: "),
    ],
)
def test_a_benchmark_that_cannot_be_read_is_an_error(workspace, name, content, message):
    workspace.write(name, content)
    with pytest.raises(CorpusError, match=message):
        read(workspace, "a.*")
