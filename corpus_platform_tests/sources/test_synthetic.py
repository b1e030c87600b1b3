import json

import pytest

from corpus_platform import CorpusError
from corpus_platform.sources.synthetic import SyntheticSettings, fill_templates
from corpus_platform_tests.chat_server import chat_server
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import failed_checks

CITIES = [{"name": "Paris", "land": "France"}, {"name": "南京", "land": "中国"}]
SMALL = {
    "templates": ["{city.name} lies in {city.land}, {{{n}}}."],
    "slots": {"city": CITIES, "n": [1, 2]},
}


def filled(**settings):
    return [record["text"] for record in fill_templates(SyntheticSettings(**settings))]


def configure(workspace, synthetic):
    workspace.write("data/a.jsonl", bilingual(100))
    sources = {"data": "data", "made": {"synthetic": synthetic}}
    workspace.configure(sources=sources, rules=False, dedup=False, languages="any")


def made(workspace):
    return [row for row in workspace.ledger() if row["synthetic"]]


def test_every_filling_comes_once():
    places = ("Paris lies in France", "南京 lies in 中国")
    assert sorted(filled(**SMALL)) == [f"{place}, {{{n}}}." for place in places for n in (1, 2)]


def test_a_count_draws_from_trillions_and_a_larger_one_keeps_them():
    slots = {name: list(range(1000)) for name in "abcdefg"}
    settings = {"templates": ["{a} {b} {c} {d} {e} {f} {g}", "only {a}"], "slots": slots}
    more = filled(**settings, count=2500)
    assert len(set(more)) == 2500
    assert filled(**settings, count=11) == more[:11]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"templates": "{town}"}, "has no `town`"), ({"count": 5}, "the slots give 4 fillings")],
)
def test_a_template_that_cannot_be_filled_is_a_recipe_error(workspace, change, cause):
    configure(workspace, SMALL | change)
    with pytest.raises(CorpusError, match=rf"line \d+: `sources.made.synthetic`: .*{cause}"):
        workspace.build()


def test_documents_are_marked_and_their_sameness_is_measured(workspace):
    configure(workspace, {"templates": bilingual(1)[0] + " {n}", "slots": {"n": list(range(20))}})
    release = workspace.build()
    assert [row["source"] for row in made(workspace)] == ["made"] * 20
    assert release.report["origins"]["made"]["sameness"] > 0.9
    assert "synthetic_sameness" in failed_checks(release)


def test_a_reply_is_paid_for_once_even_if_the_endpoint_fails_half_way(workspace):
    answers = bilingual(108)[100:]
    script = [(429, ""), *answers[:3]]
    with chat_server(lambda _: script.pop(0) if script else (400, "")) as (url, _):
        variants = {"url": url, "model": "m", "per_document": 2, "concurrency": 1}
        configure(workspace, SMALL | {"variants": variants | {"keep_originals": False}})
        with pytest.raises(CorpusError, match="400"):
            workspace.build()
        script += answers[3:]
        assert workspace.build().report["origins"]["made"]["sameness"] < 0.8
    assert [row["text"] for row in made(workspace)] == answers
    assert json.loads(made(workspace)[0]["metadata"])["model"] == "m"
    release = workspace.build({"sources.made.synthetic.variants.keep_originals": True})
    assert release.report["origins"]["made"]["records"] == 12
