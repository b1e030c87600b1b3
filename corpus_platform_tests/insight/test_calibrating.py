import pytest
import yaml

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.prose import english


def test_calibration_suggests_lines_that_do_what_it_says(workspace):
    good = [{"text": english(seed, 6 + seed % 5), "ok": True} for seed in range(60)]
    bad = [{"text": english(seed, 2), "ok": False} for seed in range(100, 140)]
    workspace.curate(good + bad, rules={"defaults": False})
    with pytest.raises(CorpusError, match="needs 10 good and 10 bad"):
        corpus_platform.calibrate(workspace.recipe)
    result = corpus_platform.calibrate(workspace.recipe, label_field="ok", recall=1)
    found = result["languages"]["en"]
    assert found["now"] == {"precision": 0.6, "recall": 1}
    assert found["signals"][0]["curve"][0] | {"bound": 0} == {
        "bound": 0,
        "precision": 1,
        "recall": 1,
    }
    assert found["suggested_held_out"]["bad_dropped"] == 1
    rules = {"defaults": False} | yaml.safe_load(result["recipe"])["rules"]
    assert [row["kept"] for row in workspace.curate(good + bad, rules=rules)] == [True] * 60 + [
        False
    ] * 40
    printed = workspace.run("calibrate", "recipe.yaml", "--label-field", "ok", "--signal", "chars")
    assert "chars min" in printed.stdout, printed.stderr
    assert "precision 100.0%, recall 100.0%" in printed.stdout
