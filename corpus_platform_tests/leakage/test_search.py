import json
import math

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform.insight.search import Paraphrases
from corpus_platform.leakage.bm25 import rank
from corpus_platform_tests.prose import bilingual, chinese, english

WORDS = st.lists(st.sampled_from(["ant", "bee", "cat", "dog", "eel"]), max_size=8)
VOLCANO = "The volcano erupted at dawn and covered the nearby town in a thick layer of grey ash."
PANDA = "大熊猫每天要花十多个小时吃竹子，因为竹子里的营养非常少。"


@given(st.lists(WORDS, min_size=1, max_size=3), st.lists(WORDS, min_size=1, max_size=8))
def test_scores_are_bm25(queries, texts):
    def score(query, text):
        total, mean = 0, sum(map(len, texts)) / len(texts)
        for word in set(query) & set(text):
            holders, count = sum(word in each for each in texts), text.count(word)
            weight = math.log(1 + (len(texts) - holders + 0.5) / (holders + 0.5))
            total += weight * count * 2.2 / (count + 1.2 * (0.25 + 0.75 * len(text) / mean))
        return total

    asked, given = (pa.array(map(" ".join, own), pa.string()) for own in (queries, texts))
    found = rank(asked, [given[:2], given[2:]], 3)
    for query, places, scores in zip(queries, *found, strict=True):
        best = sorted([score(query, text) for text in texts] + [0, 0], reverse=True)[:3]
        assert scores.tolist() == pytest.approx(best)
        assert all(
            score(query, texts[n]) == pytest.approx(s)
            for n, s in zip(places, scores, strict=True)
            if s
        )


@pytest.fixture
def corpus(workspace):
    workspace.write("a.jsonl", [*bilingual(10), f"{english(20)}\n{VOLCANO}"])
    workspace.write("b.jsonl", [f"{chinese(20)}\n{PANDA}", f"{chinese(21)}猫和熊都很大。"])
    workspace.configure(
        sources={
            "a": {"path": "a.jsonl", "domain": "news"},
            "b": {"path": "b.jsonl", "domain": "books"},
        }
    )
    workspace.build()
    return workspace


@pytest.mark.parametrize(("query", "text"), [("VOLCANO ash", VOLCANO), ("大熊貓", PANDA)])
def test_a_query_finds_its_document_in_either_language(corpus, query, text):
    [hit] = corpus_platform.search(corpus.recipe, query)["results"][0]["hits"]
    assert text in hit["excerpt"]


def test_an_evaluation_set_is_summed_up_by_domain_and_source(corpus):
    corpus.write("quiz.txt", "When did the volcano erupt?\n熊猫吃什么？\nzzz")
    found = json.loads(
        corpus.run("search", "recipe.yaml", "--items", "quiz.txt", "--top", 1, "--json").stdout
    )
    assert (found["domains"], found["sources"]) == ({"news": 1, "books": 1}, {"a": 1, "b": 1})
    assert [len(result["hits"]) for result in found["results"]] == [1, 1, 0]


@pytest.mark.parametrize(("query", "message"), [(None, "Give a query"), ("?!", "no words")])
def test_a_search_for_nothing_is_refused(corpus, query, message):
    with pytest.raises(CorpusError, match=message):
        corpus_platform.search(corpus.recipe, query)


@pytest.mark.torch
@pytest.mark.parametrize(("exhaustive", "expected"), [(False, {1}), (True, {1, 2})])
def test_the_embedding_model_finds_paraphrases_and_translations(corpus, exhaustive, expected):
    items = [
        "At daybreak the volcano blew, burying a town close by under deep grey ash.",
        "Giant pandas spend over ten hours a day eating bamboo, since bamboo has few nutrients.",
        "Which enzyme unwinds the double helix when a cell copies its genes?",
    ]
    path, release = corpus.write("quiz.txt", "\n".join(items)), corpus.build()
    assert corpus_platform.leaks(release, path)["found"] == 0
    found = corpus_platform.leaks(release, path, paraphrases=Paraphrases(exhaustive=exhaustive))
    assert {hit["item"] for hit in found["hits"]} == {f"quiz.txt:{n}" for n in expected}
