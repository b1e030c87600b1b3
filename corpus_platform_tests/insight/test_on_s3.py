import pytest

import corpus_platform
from corpus_platform_tests.prose import bilingual, english
from corpus_platform_tests.workspace import SMALL_TOKENIZER

pytestmark = pytest.mark.remote


def answers(workspace, store):
    recipe, change = workspace.recipe, ["rules.chars.min=1"]
    first = workspace.build(store=store)
    with corpus_platform.review(recipe, documents=5, store=store) as server:
        to_review = server.review.state()["documents"]
    found = {
        "review": to_review,
        "query": list(corpus_platform.query(recipe, "from documents order by id", store=store)),
        "explain": [
            story | {"release": None}
            for story in corpus_platform.explain(recipe, "a.jsonl", store=store)
        ],
        "step": corpus_platform.explain_step(recipe, 1, 2, store=store),
        "search": corpus_platform.search(recipe, english(0), store=store),
        "leaks": corpus_platform.leaks(first, workspace.folder / "items.jsonl"),
        "report": corpus_platform.report(recipe, store=store)["funnel"],
        "preview": corpus_platform.preview(recipe, change, store=store),
        "cleaning": corpus_platform.preview(recipe, ["cleaning=false"], store=store),
    }
    workspace.build(change, store=store)
    return found | {"diff": corpus_platform.diff("previous", "current", store=store)}


def test_questions_get_the_same_answers_from_a_store_on_s3(workspace, s3):
    texts = [*bilingual(8), english(0) + " Copied.", "<b>The day was short and the night long.</b>"]
    workspace.write("data/a.jsonl", texts)
    workspace.write("items.jsonl", [{"question": english(2)}])
    workspace.configure(
        sources={"data": {"path": "data", "domain": "news"}},
        tokenizer=SMALL_TOKENIZER,
        pack={"seq_len": 64},
    )
    remote = answers(workspace, s3)
    assert not (workspace.folder / ".corpus").exists()
    assert remote == answers(workspace, workspace.folder / "local")
    assert remote["preview"]["changed"] == remote["diff"]["documents"][0]["documents"] == 1
