import pytest

from corpus_platform import CorpusError
from corpus_platform.recipe.project import load_project
from corpus_platform.recipe.reference import pages
from corpus_platform_tests.prose import bilingual, english
from corpus_platform_tests.workspace import ROOT

SOURCES = "sources:\n  news:\n    path: data\n"


def load(workspace, text, overrides=()):
    return load_project(workspace.write("recipe.yaml", text), overrides).recipe


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SOURCES + "dedupe: {}", "line 4: `dedupe`: unknown key. Did you mean `dedup`?"),
        (
            SOURCES + "    domian: x",
            "line 4: `sources.news.domian`: unknown key. Did you mean `domain`?",
        ),
        (
            "sources:\n  news:\n    paht: data",
            "line 3: `sources.news.paht`: unknown key. Did you mean `path`?",
        ),
        (
            SOURCES + "dedup:\n  treshold: 1",
            "line 5: `dedup.treshold`: unknown key. Did you mean `threshold`?",
        ),
        (
            SOURCES + "rules:\n  char: {min: 1}",
            "line 5: `rules.char`: unknown signal. Did you mean `chars`?",
        ),
        (
            SOURCES + "rules:\n  chars: {mni: 1}",
            "line 5: `rules.chars.mni`: unknown key. Did you mean `min`?",
        ),
        (
            SOURCES + "rules:\n  chars: 50",
            "line 5: `rules.chars`: expected bounds such as {min: 50}",
        ),
        (SOURCES + "rules:\n  chars: {min: 9, max: 1}", "min 9 is above max 1"),
        (
            SOURCES + "dedup: {threshold: 7}",
            "line 4: `dedup.threshold`: expected less than or equal to 1",
        ),
        (SOURCES + "mix: {tokens: lots}", "line 4: `mix.tokens`: expected a count"),
        (
            SOURCES + "languages: [zh, klingonese]",
            "line 4: `languages.1`: `klingonese` is not a language",
        ),
        (SOURCES + "tokenizer: {from: x, vocab_size: 900}", "`vocab_size` cannot apply"),
        (
            SOURCES + "tokenizer: false\nmix: {tokens: 5}",
            "line 5: `mix.tokens`: a budget in tokens needs",
        ),
        (SOURCES + "  news: other", "line 4: `sources.news`: this key is given twice"),
        (SOURCES + "name: ../up", "line 4: `name`: expected letters"),
        (SOURCES + "\tseed: 1", "line 4: invalid YAML"),
        (SOURCES + "seed: &a [*a]", "over the limit"),
        (SOURCES + "seed: " + "[" * 5000, "nested deeper"),
        (SOURCES + "seq_len: 4096", "`seq_len`: unknown key. It belongs under "),
        (SOURCES + "    seed: 1", "It belongs at the top level"),
        (SOURCES + "tokenizer: gpt2", "such as {from: openai-community/gpt2}"),
        (SOURCES + "language: zh", "the languages to keep are `languages`"),
        (SOURCES + "rules: {chars: {min:50}}", "an ASCII colon and a space"),
        (SOURCES + "rules: {chars: {min: many}}", "`rules.chars.min`: expected a valid number"),
        (SOURCES + "rules: {digit_ratio: {max: 30}}", "at most 1. Did you mean 30%?"),
        (SOURCES + "rules: {domains: {laws: {chars: false}}}", "domain. Did you mean `law`?"),
        ("sources: [data]", "such as {news: data/news}"),
        ("sources:\n  news：data", "an ASCII colon and a space"),
        ("sources:\n  news: *.jsonl", "Put quotes around"),
        ('{"text": "a"}\n{"text": "b"}', "`corpus init PATH` writes one"),
        ("name: x", "`sources`: this key is required"),
        ("", "a recipe is a mapping"),
        ("# 注释\n".encode("gbk") + SOURCES.encode(), "Save the recipe as UTF-8"),
    ],
    ids=lambda text: None if len(text) < 80 else "long",
)
def test_an_error_names_the_place_and_the_cause(workspace, text, message):
    with pytest.raises(CorpusError) as error:
        load(workspace, text)
    assert str(error.value).startswith(str(workspace.recipe))
    assert message in str(error.value)
    assert "\n" not in str(error.value)


def test_a_recipe_as_people_type_it_equals_a_tidy_one(workspace):
    tidy = load(
        workspace, SOURCES + "    level: curated\nmix: {tokens: 1500000}\ndedup: {threshold: 0.8}"
    )
    typed = SOURCES + (
        "    level: Curated\nlanguages: ZH-cn, English\nmix:\n  tokens: 1,500,000\n"
        "dedup: {threshold: 80%}\nrules:\nexport: JSONL, Parquet\n"
    )
    for encoding in ("utf-8-sig", "utf-16"):
        assert load(workspace, typed.replace("\n", "\r\n").encode(encoding)) == tidy


def test_a_bound_may_be_a_count_and_one_value_a_list(workspace):
    typed = load(workspace, SOURCES + "rules: {chars: {max: 5K}}\ncleaning: {fold: width}")
    assert typed == load(
        workspace, SOURCES + "rules: {chars: {max: 5000}}\ncleaning: {fold: [width]}"
    )


def test_the_resolved_recipe_loads_as_itself(workspace):
    recipe = load(workspace, SOURCES + "rules: {chars: false}\ndedup: false\ntokenizer: {from: x}")
    assert load(workspace, recipe.model_dump_json()) == recipe


def test_overrides(workspace):
    recipe = load(
        workspace,
        "sources: {v1.2: data}\ndedup: false",
        ["sources.v1.2.domain=code", "dedup.threshold=.9"],
    )
    assert (recipe.sources["v1.2"].path, recipe.sources["v1.2"].domain) == (["data"], "code")
    assert recipe.dedup.threshold == 0.9
    with pytest.raises(CorpusError, match=r"^--set `pack\.seqlen`: unknown key"):
        load(workspace, SOURCES, ["pack.seqlen=8"])


def test_the_manual_lists_todays_keys_and_signals():
    for name, text in pages().items():
        assert (ROOT / "docs" / name).read_text() == text, "run `make docs`"


def test_a_release_does_not_publish_what_was_to_be_removed(workspace):
    records = [{"text": english(0), "url": "https://example.com/jane-roe"}, *bilingual(2, start=1)]
    takedown = ["https://example.com/jane-roe", "https://example.com/jane-roe/mistyped"]
    workspace.curate(records, takedown=takedown, block={"words": ["jane-roe"]})
    files = [path for path in workspace.build().path.iterdir() if path.is_file()]
    assert [path.name for path in files if "jane-roe" in path.read_text()] == []
