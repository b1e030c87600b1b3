import json

import pytest

from corpus_platform import CorpusError
from corpus_platform.sources.licenses import terms_of
from corpus_platform_tests.prose import bilingual

NAMES = {
    True: ["CC-BY-4.0", "cc by-sa 3.0", "Apache License, Version 2.0", "The MIT License", "CC0"],
    False: [
        "CC BY-NC-SA 4.0",
        "cc_by_nc",
        "MIT, non-commercial",
        "research only",
        "仅限非商业用途",
    ],
    None: [None, "various", "CC-BY-ND-4.0", "MIT for the code alone", "not Apache-2.0", "permit"],
}


@pytest.mark.parametrize("commercial", NAMES)
def test_what_a_licences_name_says(commercial):
    assert {terms_of(name).commercial for name in NAMES[commercial]} == {commercial}


def test_commercial_usage_names_every_refused_source_before_any_work(workspace):
    sources = {
        "open": {"license": "MIT"},
        "confirmed": {"preset": "pile", "commercial": True},
        "silent": {},
        "wudao": {"preset": "wudao"},
        "nc": {"license": "CC-BY-NC-4.0", "commercial": True},
    }
    sources = {name: {"path": "absent", **source} for name, source in sources.items()}
    workspace.configure(usage="commercial", sources=sources)
    with pytest.raises(CorpusError) as refusal:
        workspace.build()
    named = [line.split("`")[1] for line in str(refusal.value).splitlines()]
    assert named == ["sources.silent", "sources.wudao", "sources.nc"]
    assert not (workspace.folder / ".corpus").exists()


def test_a_source_that_forbids_training_is_refused_for_research_too(workspace):
    workspace.configure(sources={"data": {"path": "data", "training_allowed": False}})
    with pytest.raises(CorpusError, match="`training_allowed` is false"):
        workspace.build()


def test_the_release_carries_the_manifest_and_the_attributions(workspace):
    obtained = {"by": "the data team", "where": "a mirror", "when": "2024-05-01"}
    source = {"path": "data", "license": "CC-BY-SA-4.0", "attribution": "<b>Wiki</b> authors"}
    workspace.write("data/a.jsonl", bilingual(5))
    workspace.configure(usage="commercial", sources={"wiki": source | {"obtained": obtained}})
    release = workspace.build()
    entry = json.loads((release.path / "licenses.json").read_text())["sources"]["wiki"]
    assert (entry["commercial"], entry["share_alike"], entry["records"]) == (True, True, 5)
    assert entry["obtained"] == obtained
    assert r"\<b\>Wiki\</b\> authors" in (release.path / "ATTRIBUTION.md").read_text()
