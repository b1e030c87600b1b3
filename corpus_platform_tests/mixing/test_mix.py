from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform import CorpusError
from corpus_platform.mixing.budget import allocate
from corpus_platform.mixing.sampling import draw
from corpus_platform.mixing.settings import MixSettings
from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.workspace import SMALL_TOKENIZER, released_documents

AVAILABLE = {"news": 9000, "code": 1000}


@pytest.mark.parametrize(
    ("settings", "amounts"),
    [
        ({}, AVAILABLE),
        ({"tokens": "5K"}, {"news": 4500, "code": 500}),
        ({"tokens": 1001, "weights": {"news": "60%", "code": "40%"}}, {"news": 601, "code": 400}),
        ({"weights": {"news": 1, "code": 0}}, {"news": 9000, "code": 0}),
        ({"weights": {"news": 50, "code": 50}}, {"news": 3000, "code": 3000}),
    ],
)
def test_budgets(settings, amounts):
    assert allocate(AVAILABLE, MixSettings(**settings)) == amounts


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"tokens": "10K", "weights": {"news": 6, "code": 4}},
            "`code` needs 4.0K tokens; 1.0K x max_epochs 3 gives 3.0K",
        ),
        ({"weights": {"news": 1}}, "no weight for `code`"),
        ({"weights": {"news": 1, "cdoe": 1}}, "Did you mean `code`"),
        ({"weights": {"news": 0, "code": 0}}, "all 0"),
    ],
)
def test_an_impossible_mix_is_explained(settings, message):
    with pytest.raises(CorpusError, match=message):
        allocate(AVAILABLE, MixSettings(**settings))


@given(st.lists(st.integers(1, 50), min_size=1), st.integers(0, 3000))
def test_a_draw_is_even_and_leaves_no_room_for_another_document(sizes, amount):
    sizes = np.array(sizes)
    uses = draw(sizes, np.arange(len(sizes), dtype=np.uint64), amount, seed=0)
    assert uses.max() - uses.min() <= 1
    assert 0 <= amount - uses @ sizes < sizes[uses == uses.min()].min()


def test_weights_are_met_in_tokens_and_repeats_are_exported(workspace):
    workspace.write("news.jsonl", [english(n) for n in range(200)])
    workspace.write("books.jsonl", [chinese(n) for n in range(40)])
    workspace.configure(
        sources={name: {"path": f"{name}.jsonl", "domain": name} for name in ("news", "books")},
        tokenizer=SMALL_TOKENIZER,
        mix={"tokens": "12K", "weights": {"news": 0.5, "books": 0.5}},
    )
    release = workspace.build()
    for row in workspace.query("select domain, sum(uses * tokens) n from documents group by all"):
        assert (
            row["n"]
            == release.config["mix"][row["domain"]]["delivered"]
            == pytest.approx(6000, abs=100)
        )
    uses = {
        row["id"]: row["uses"]
        for row in workspace.query("select id, uses from documents where uses > 0")
    }
    assert Counter(document["id"] for document in released_documents(release)) == uses
    assert max(uses.values()) > 1
    assert released_documents(workspace.build({"seed": 1})) != released_documents(release)
