import shlex
import sys
import tomllib

import pytest
from packaging.requirements import Requirement

from corpus_platform import CorpusError
from corpus_platform.core import extras
from corpus_platform_tests.workspace import ROOT


def test_each_extra_has_the_packages_that_the_project_declares():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for name, packages in extras.EXTRAS.items():
        assert packages == tuple(
            Requirement(r).name for r in project["optional-dependencies"][name]
        )


@pytest.mark.parametrize(
    ("installed", "command"),
    [
        ({"pip"}, "{} -m pip install torch transformers"),
        ({"torch"}, "uv pip install --python {} transformers"),
    ],
)
def test_a_missing_extra_names_a_command_for_this_environment(monkeypatch, installed, command):
    monkeypatch.setattr(extras, "find_spec", installed.__contains__)
    with pytest.raises(CorpusError) as error:
        extras.require_extra("neural", "Scoring")
    expected = command.format(shlex.quote(sys.executable))
    assert str(error.value) == f"Scoring needs the `neural` extra: {expected}"
