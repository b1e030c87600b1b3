from corpus_platform.tokenizing.encoding import Encoder
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import SMALL_TOKENIZER, data_files


def test_no_rule_change_encodes_a_document_twice(workspace, monkeypatch):
    encoded, encode = [], Encoder.encode

    def watched(self, texts):
        encoded.extend(texts.to_pylist())
        return encode(self, texts)

    monkeypatch.setattr(Encoder, "encode", watched)
    rows = workspace.curate([*bilingual(12), "A short line of text."], tokenizer=SMALL_TOKENIZER)
    lengths = sorted(row["chars"] for row in rows)
    for least in (lengths[4], lengths[8], lengths[6]):
        workspace.build({"rules.chars.min": least})
    loose = workspace.build({"rules": False})
    assert sorted(encoded) == sorted(row["text"] for row in rows)
    store = workspace.folder / "fresh"
    workspace.build(store=store)
    (store / "encoded").rename(store / "forgotten")
    assert data_files(workspace.build({"rules": False}, store=store)) == data_files(loose)
