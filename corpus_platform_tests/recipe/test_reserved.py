from corpus_platform.recipe.reserved import LEDGER_COLUMNS
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import SMALL_TOKENIZER


def test_the_reserved_names_are_the_columns_of_a_ledger_with_everything_on(workspace):
    workspace.write("more/a.jsonl", bilingual(2, start=8))
    [row, *_] = workspace.curate(
        bilingual(8),
        sources={"data": "data", "made": {"path": "more", "synthetic": True}},
        block={"domains": ["example.com"], "urls": ["https://example.org/a"], "words": ["zzz"]},
        tokenizer=SMALL_TOKENIZER,
        mix={"phases": [{"name": "main"}, {"name": "final", "share": 0.3}]},
    )
    assert set(row) == LEDGER_COLUMNS
