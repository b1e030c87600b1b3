"""What the default language and rule filters keep: of each folder, and of labelled web texts."""

import tempfile

from common import arguments, corpus_sources, report, write_recipe

import corpus_platform

_PASSED = "avg((drop_stage is distinct from 'filtered')::int)"


def main():
    data = arguments(__doc__).parse_args().data
    sources = corpus_sources(data) | {"dclm": str(data / "labels/quality/en_dclm.jsonl.zst")}
    with tempfile.TemporaryDirectory() as scratch:
        recipe = write_recipe(scratch, sources=sources, dedup=False, tokenizer=False)
        corpus_platform.build(recipe)
        folders = corpus_platform.query(
            recipe,
            f"select source, {_PASSED} kept from documents "
            "where chars >= 200 and source != 'dclm' group by all order by all",
        )
        # Bounds were chosen with the odd lines in view, so the even ones are held out.
        labelled = corpus_platform.query(
            recipe,
            f"select metadata->>'label' good, record % 2 = 0 held_out, {_PASSED} kept "
            "from documents where source = 'dclm' group by rollup (good, held_out) order by all",
        )
    parts = {None: "all", True: "held_out", False: "seen"}
    report(
        kept_of_200_chars_or_more={row["source"]: round(row["kept"], 4) for row in folders},
        good_kept={parts[r["held_out"]]: round(r["kept"], 3) for r in labelled if r["good"] == "1"},
        bad_dropped={
            parts[r["held_out"]]: round(1 - r["kept"], 3) for r in labelled if r["good"] == "0"
        },
    )


if __name__ == "__main__":
    main()
