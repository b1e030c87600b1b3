import json
import urllib.error
import urllib.request
from collections import Counter

import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform.insight.labelling import parse_grade
from corpus_platform_tests.chat_server import chat_server
from corpus_platform_tests.prose import english
from corpus_platform_tests.spam import english_spam
from corpus_platform_tests.workspace import ran

SPAM_WORDS = ("casino", "bonus", "jackpot", "pills")


@pytest.fixture
def built(workspace):
    """Two sources, each of 30 good texts, 20 spam texts and 3 that are too short."""
    for start, name in ((0, "a"), (100, "b")):
        texts = [
            *map(english, range(start, start + 30)),
            *map(english_spam, range(start + 30, start + 50)),
        ]
        workspace.write(f"{name}.jsonl", [*texts, *(f"Short {name} {n}." for n in range(3))])
    rules = {"defaults": False, "chars": {"min": 50}}
    workspace.configure(sources={"a": "a.jsonl", "b": "b.jsonl"}, rules=rules, dedup=False)
    workspace.build()
    return workspace


def is_spam(text):
    return any(word in text for word in SPAM_WORDS)


def call(server, path, body=None, **headers):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(
        server.url + path, data, {"Content-Type": "application/json"} | headers
    )
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return json.load(response)


def saved(workspace):
    lines = (workspace.folder / "recipe.labels.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def test_review_labels_are_stratified_saved_at_once_and_override_verdicts(built):
    with corpus_platform.review(built.recipe, documents=16) as server:
        shown = call(server, "documents")["documents"]
        assert Counter((d["source"], d["fate"]) for d in shown) == {
            ("a", "kept"): 5, ("b", "kept"): 5, ("a", "dropped"): 3, ("b", "dropped"): 3,
        }  # fmt: skip
        for count, document in enumerate(shown, 1):
            rates = call(server, "labels", {"id": document["id"], "label": "good"})
            assert len(saved(built)) == count
        # Every dropped one is wrong, and they are 6 of the corpus's 106.
        assert rates["errors"]["rate"] == pytest.approx(6 / 106, abs=1e-4)
        assert rates["errors"]["interval"][0] < 6 / 106 < rates["errors"]["interval"][1]
        kept, dropped = (
            next(d for d in shown if d["fate"] == fate) for fate in ("kept", "dropped")
        )
        assert dropped["reason"] == "chars is 10 against a bound of 50."
        call(server, "labels", {"id": kept["id"], "label": "bad"})
        rates = call(server, "labels", {"id": dropped["id"], "label": None})
    assert corpus_platform.review_summary(built.recipe) == rates
    assert not {"models", "scores"} & set(ran(built.build()))
    lost = {row["id"]: row["drop_reason"] for row in built.ledger() if not row["kept"]}
    assert lost == {kept["id"]: "review", dropped["id"]: "chars"}
    with corpus_platform.review(built.recipe) as server:
        assert len(call(server, "documents")["documents"]) == 106 - 15


def test_the_review_server_answers_only_its_own_page(built):
    with corpus_platform.review(built.recipe, documents=1) as server:
        label = {"id": call(server, "documents")["documents"][0]["id"], "label": "bad"}
        for path, body, headers, status in [
            ("documents", None, {"Host": "other.example"}, 403),
            ("labels", label, {"Origin": "http://other.example"}, 403),
            ("labels", label, {"Content-Type": "text/plain"}, 403),
            ("labels", label | {"id": "0" * 32}, {}, 400),
            ("labels", label | {"label": "maybe"}, {}, 400),
        ]:
            with pytest.raises(urllib.error.HTTPError, match=str(status)):
                call(server, path, body, **headers)
    assert not (built.folder / "recipe.labels.jsonl").exists()


def test_an_edited_labels_file_still_reads_and_a_broken_line_is_named(built):
    first = built.ledger("id")[0]["id"]
    built.write("recipe.labels.jsonl", f'\ufeff\r\n{{"id": "{first}", "label": "BAD"}}')
    with corpus_platform.review(built.recipe, documents=1) as server:
        call(server, "labels", {"id": next(iter(server.review.documents)), "label": "good"})
    assert corpus_platform.review_summary(built.recipe)["labels"] == 2
    built.write("recipe.labels.jsonl", '\n{"id": "x", "label": "so-so"}\n')
    with pytest.raises(CorpusError, match=r"recipe\.labels\.jsonl, line 2: label"):
        built.build()


def grade(request):
    return f"It reads so.\n**Score:** {1 if is_spam(request['messages'][1]['content']) else 4}"


def test_a_model_labels_within_its_budget_resumes_and_teaches_the_classifier(built):
    with chat_server(grade) as (url, seen):
        options = {"url": url, "model": "teacher", "documents": 80}
        first = corpus_platform.label(built.recipe, max_tokens=3000, **options)
        assert first["out_of_budget"]
        assert 0 < first["tokens"] == 100 * len(seen) <= 3000
        second = corpus_platform.label(built.recipe, **options)
    assert len({request["messages"][1]["content"] for request in seen}) == len(seen) == 80
    assert (first["new"] + second["new"], second["out_of_budget"]) == (80, False)
    assert {(label["by"], label["model"]) for label in saved(built)} == {("model", "teacher")}
    assert not {"models", "filtered"} & set(ran(built.build()))
    figures = built.build(retrain=True).report["quality"]["models"]["quality_classifier"]
    assert figures["languages"]["en"]["examples"] == {"model_labelled": 80}
    assert ran(built.build()) == {}
    rows = built.query("select text, drop_reason from documents where chars > 50")
    assert all((row["drop_reason"] == "quality_score") == is_spam(row["text"]) for row in rows)


@pytest.mark.parametrize(
    ("later", "cause"), [((400, "no"), "answered 400.*\n.*saved"), ("Hmm.", "no `Score: N`")]
)
def test_an_endpoint_that_stops_working_costs_no_label(built, later, cause):
    replies = iter(["Score: 5"] * 3)
    with (
        chat_server(lambda _: next(replies, later)) as (url, seen),
        pytest.raises(CorpusError, match=cause),
    ):
        corpus_platform.label(built.recipe, url=url, model="m")
    assert [label["label"] for label in saved(built)].count("good") == 3
    assert len(seen) < 20


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("score: 2\nScore: 4/5.", 4),
        ("评分：3", 3),
        (" 5\n", 5),
        ("Score: 10", None),
        ("3 ads", None),
    ],
)
def test_a_grade_is_read_from_the_end_of_the_answer(reply, expected):
    assert parse_grade(reply) == expected


def test_neither_a_model_nor_a_reviewer_gets_a_taken_down_text_or_its_copy(workspace):
    texts = [english(0), english(0), f"{english(0)} Again.", english(1)]
    workspace.curate(texts, takedown=["data:0"])
    with chat_server(grade) as (url, seen):
        corpus_platform.label(workspace.recipe, url=url, model="teacher")
    assert [request["messages"][1]["content"] for request in seen] == [english(1)]
    with corpus_platform.review(workspace.recipe) as server:
        assert [shown["text"] for shown in call(server, "documents")["documents"]] == [english(1)]
