"""The mix on arrays: pools of made-up sizes, without a build."""

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform import CorpusError
from corpus_platform.core.hashing import lottery
from corpus_platform.mixing.pool import Pool
from corpus_platform.mixing.receipt import ordered, receipt, usage
from corpus_platform.mixing.sampling import Draws, Urn, shuffle
from corpus_platform.mixing.schedule import schedule
from corpus_platform.mixing.settings import MixSettings

SEQ_LEN = 512


def make_pool(*kinds, synthetic=()):
    """Each kind is (source, domain, language, sizes)."""
    rows = [
        {"source": source, "domain": domain, "language": language, "size": int(size)}
        for source, domain, language, sizes in kinds
        for size in sizes
    ]
    count, table = len(rows), pa.Table.from_pylist(rows)
    extra = {
        "identity": np.arange(count, dtype=np.uint64),
        "quality_score": np.random.default_rng(0).random(count),
        "cluster_size": np.arange(count) % 2 * 9 + 1,
    }
    for name, values in extra.items():
        table = table.append_column(name, [values])
    return Pool.of(table, list(synthetic))


def sizes(count, mean):
    return np.random.default_rng(count).lognormal(np.log(mean), 0.6, count) + 2


KINDS = (
    ("cc", "web", "en", sizes(3000, 300)),
    ("wudao", "web", "zh", sizes(1500, 300)),
    ("github", "code", "en", sizes(400, 300)),
    ("novels", "books", "zh", sizes(6, 30_000)),
    ("novels", "books", "en", sizes(5, 30_000)),
)
POOL = make_pool(*KINDS)
PLAIN = make_pool(("a", "news", "en", [10] * 900), ("b", "code", "en", [10] * 100))


def receipt_of(pool, deliveries):
    draws = Draws.joined([each.draws for each in deliveries])
    return receipt(pool, usage(pool.sizes, draws), ordered(deliveries))


def mixed(pool=POOL, **settings):
    """The receipt, the tokens drawn from each document, and the deliveries."""
    deliveries = schedule(pool, MixSettings(**settings), 0, SEQ_LEN)
    drawn = sum(each.draws.per_document(len(pool.sizes)) for each in deliveries)
    return receipt_of(pool, deliveries), drawn, deliveries


def column(figures, account="domains", key="delivered_share"):
    return {name: row[key] for name, row in figures[account].items()}


def shares(**expected):
    return pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(
    ("settings", "news", "code"),
    [
        ({}, 9000, 1000),
        ({"tokens": "5K"}, 4500, 500),
        ({"tokens": 1001, "weights": {"news": "60%", "code": "40%"}}, 601, 400),
        ({"weights": {"news": 1, "code": 0}}, 9000, 0),
        ({"weights": {"rest": 1, "code": 0}}, 9000, 0),
        ({"weights": {"news": 50, "code": 50}}, 3000, 3000),
        ({"model_size": 100}, 1800, 200),
        ({"model_size": 100, "overtraining": 2.5}, 4500, 500),
        ({"temperature": 0, "tokens": 4000}, 3600, 400),
        ({"temperature": 0.5, "tokens": 4000}, 3000, 1000),
        ({"temperature": 1, "tokens": 4000}, 2000, 2000),
        ({"temperature": 1}, 7000, 3000),
        ({"temperature": 1, "caps": {"sources": {"b": 1.5}}}, 8500, 1500),
        ({"temperature": 1, "caps": {"domains": {"code": 6}}}, 5000, 5000),
        ({"max_epochs": 0.5}, 4500, 500),
        ({"epochs": {"domains": {"code": 2}}}, 9000, 2000),
        ({"epochs": {"domains": {"code": 2}, "sources": {"b": 3}}, "tokens": 5000}, 2000, 3000),
        ({"epochs": {"domains": {"code": 3}}, "weights": {"code": 1, "news": 5}}, 15000, 3000),
        ({"sources": {"a": 3, "b": 1}}, 7500, 2500),
        ({"preset": "code", "tokens": 730}, 380, 350),
        ({"preset": "code", "weights": {"code": "20%"}}, 8000, 2000),
    ],
)
def test_budgets(settings, news, code):
    assert column(mixed(PLAIN, **settings)[0], key="ordered") == {"news": news, "code": code}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (
            {"tokens": "10K", "weights": {"news": 6, "code": 4}},
            "`code` needs 4.0K tokens; 1.0K x max_epochs 3 gives 3.0K.\nLower mix.tokens to 7,500",
        ),
        ({"tokens": "1M", "temperature": 0.5}, "budget needs 1.0M tokens.*gives 30.0K"),
        ({"weights": {"news": 1}}, "no weight for `code`"),
        ({"weights": {"news": 1, "cdoe": 1}}, "Did you mean `code`"),
        ({"weights": {"news": 0, "code": 0}}, "all 0"),
        ({"languages": {"zh": 1, "en": 1}}, "languages.zh: no kept document"),
        ({"caps": {"sources": {"c": 1}}}, "caps.sources.c: no kept document"),
        ({"epochs": {"domains": {"code": 4}}}, "4 passes over `code`, and its cap is 3"),
        ({"epochs": {"domains": {"code": 2}}, "tokens": 1000}, "at least 2,000 tokens"),
        ({"weights": {"news": 1, "code": 1}, "sources": {"a": 2, "b": 1}}, "at no budget"),
        ({"long_documents": {"share": 0.1}}, "long_documents: no document is left"),
        ({"tokens": 5}, "no document fits a budget of 5"),
        ({"phases": [{"name": "a", "share": 0.5}]}, "come to 5,000 tokens, and the budget is 10,"),
    ],
)
def test_an_impossible_mix_is_explained(settings, message):
    with pytest.raises(CorpusError, match=message):
        mixed(PLAIN, **settings)


ORDER = {"weights": {"code": "15%", "rest": "85%"}, "languages": {"zh": "45%", "en": "55%"}}


@pytest.mark.parametrize("tokens", [200_000, 2_000_000])
def test_shares_by_domain_language_and_source_hold_together(tokens):
    figures, drawn, _ = mixed(tokens=tokens, sources={"novels": 0.2, "rest": 0.8}, **ORDER)
    assert column(figures) == shares(code=0.15, books=0.2, web=0.65)
    assert column(figures, "by_language") == shares(zh=0.45, en=0.55)
    assert figures["size"] == pytest.approx(tokens, rel=1e-3)
    assert (drawn <= 3 * POOL.sizes).all()


def test_the_largest_budget_that_a_refusal_names_can_be_met():
    order = {"weights": {"code": 1, "books": 5, "web": 14}, "languages": {"zh": 4, "en": 6}}
    order["sources"] = {"wudao": 0.4, "rest": 0.6}
    with pytest.raises(
        CorpusError, match=r"(?s)cannot hold together.*`books` `en`.* runs out"
    ) as refusal:
        mixed(tokens="3.5M", **order)
    most = int(str(refusal.value).split("mix.tokens to ")[1].split(", ")[0].replace(",", ""))
    figures, drawn, _ = mixed(tokens=most, **order)
    assert column(figures, "by_language") == shares(zh=0.4, en=0.6)
    assert column(figures) == shares(code=0.05, books=0.25, web=0.7)
    assert (drawn / POOL.sizes).max() == 3


@pytest.mark.parametrize(("reserved", "expected"), [(0.4, 0.4), (0.01, None)])
def test_long_documents_get_at_least_their_share(reserved, expected):
    figures, _, _ = mixed(tokens="1M", long_documents={"share": reserved, "min_tokens": 5000})
    natural = POOL.sizes[POOL.sizes >= 5000].sum() / POOL.sizes.sum()
    delivered = figures["long_documents"]["delivered_share"]
    assert delivered == pytest.approx(expected or natural, abs=0.001)


def test_synthetic_sources_are_held_to_their_share():
    pool = make_pool(*KINDS, synthetic=["wudao"])
    _, drawn, _ = mixed(pool)
    assert 0.099 < drawn[pool.is_synthetic()].sum() / drawn.sum() <= 0.1
    assert (drawn == pool.sizes)[~pool.is_synthetic()].all()
    assert (mixed(pool, max_synthetic=1)[1] == pool.sizes).all()
    assert not mixed(pool, max_synthetic=0)[0]["synthetic"]["delivered"]
    with pytest.raises(CorpusError, match=r"mix.max_synthetic \(at most 10.0%\)"):
        mixed(pool, sources={"wudao": 1, "rest": 1})
    with pytest.raises(CorpusError, match=r"Set mix\.max_synthetic to 1"):
        mixed(make_pool(KINDS[0], synthetic=["cc"]))


@pytest.mark.parametrize(
    ("prefer", "signal", "ratio"), [("quality", "quality_score", 3), ("cluster_size",) * 2 + (5,)]
)
def test_preferred_documents_are_drawn_more_often(prefer, signal, ratio):
    pool = make_pool(KINDS[0])
    figures, drawn, _ = mixed(pool, prefer=prefer)
    uses, values = drawn / pool.sizes, pool.table[signal].to_numpy()
    is_high = values > values.mean()
    assert uses[is_high].mean() / uses[~is_high].mean() == pytest.approx(ratio, rel=0.15)
    assert figures["size"] == pytest.approx(pool.sizes.sum(), rel=1e-4)


CURRICULUM = [{"name": "a", "share": 0.05}, {"name": "b", "tokens": "100K"}, {"name": "c"}]


def test_a_curriculum_holds_the_mix_and_uses_every_token_once():
    figures, drawn, deliveries = mixed(phases=CURRICULUM)
    assert (drawn == POOL.sizes).all()
    assert figures["partial_draws"]
    for delivery in deliveries:
        assert column(receipt_of(POOL, [delivery])) == shares(**column(figures))


def test_a_final_phase_gets_the_best_documents_and_caps_span_phases():
    final = {"name": "final", "share": 0.1, "top_quality": 0.2, "weights": {"code": 0, "rest": 1}}
    _, drawn, (_, last) = mixed(tokens="3M", max_epochs=2, phases=[{"name": "main"}, final])
    web = last.draws.documents[last.draws.documents < 4500]
    assert POOL.table["quality_score"].to_numpy()[web].min() > 0.75
    assert column(receipt_of(POOL, [last]))["code"] == 0
    assert (drawn <= 2 * POOL.sizes).all()
    assert drawn.sum() == pytest.approx(3e6, rel=1e-3)


@given(st.lists(st.integers(1, 50), min_size=1), st.lists(st.floats(0, 1), min_size=1, max_size=4))
def test_draws_are_even_exact_where_they_may_cut_and_never_overlap(lengths, portions):
    lengths = np.array(lengths)
    luck = lottery(np.arange(len(lengths), dtype=np.uint64), 0, "test")
    drawn = 0 * lengths
    for portion in portions:
        amount = int(portion * (3 * lengths.sum() - drawn.sum()))
        draws = Urn(lengths, luck, drawn, 3, lengths > 0).draw(amount, slack=0)
        assert draws.lengths.sum() == amount
        is_continued = draws.starts > 0
        assert (draws.starts == (drawn % lengths)[draws.documents])[is_continued].all()
        drawn = drawn + draws.per_document(len(lengths))
        assert (drawn / lengths).max() <= 3
        assert np.ptp(np.ceil(drawn / lengths)) <= 1


def test_every_stretch_has_the_mix_and_repeats_lie_apart():
    pool = make_pool(*KINDS[:3])
    _, _, [delivery] = mixed(pool, tokens="2M", **ORDER)
    order, _ = shuffle(delivery.draws, pool.strata(), lottery(pool.identities, 0, "shuffle"))
    draws = Draws(*(column[order] for column in vars(delivery.draws).values()))
    for stretch in np.array_split(np.arange(len(draws.documents)), 10):
        lengths, is_code = draws.lengths[stretch], draws.documents[stretch] >= 4500
        assert lengths[is_code].sum() / lengths.sum() == pytest.approx(0.15, abs=0.015)
    places = draws.documents.argsort(kind="stable")
    gaps = np.diff(places)[np.diff(draws.documents[places]) == 0]
    assert gaps.min() > 0.3 * len(places)
