import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.workspace import ran, released_documents

EMAIL, PHONE = "li.wei@example.com", "13812345678"
CHAT = "\n".join(f"2021-03-04 21:0{n}:11 {'甲乙'[n % 2]}\n{chinese(n, 1)}" for n in range(6))


def report(release):
    return json.loads((release.path / "report.json").read_text())


def test_unmasked_text_exists_only_in_raw(workspace):
    record = {
        "text": f"{chinese(0)}请联系{EMAIL}或{PHONE}。",
        "url": f"https://example.com/?to={EMAIL}",
        "title": f"致电{PHONE}",
        "author": {"mail": EMAIL},
    }
    rows = workspace.curate([record, f"Dropped: {EMAIL}"], pii={})
    assert rows[0]["kept"] and rows[0]["text"].endswith("请联系<EMAIL>或<PHONE>。")
    assert rows[0]["pii_kinds"] == ["email", "phone"]
    assert report(workspace.build())["personal_data"]["masked"] == {"email": 2, "phone": 1}

    def content(path):
        if path.suffix == ".parquet":
            return str(pq.read_table(path).to_pylist())
        return pa.input_stream(path).read().decode(errors="ignore")

    store = workspace.folder / ".corpus"
    files = [path for path in store.rglob("*") if path.is_file()]
    leaks = [path for path in files if EMAIL in (text := content(path)) or PHONE in text]
    assert {path.relative_to(store).parts[:2] for path in leaks} == {("stages", "raw")}


def test_masking_can_be_turned_off(workspace):
    text = f"{english(0)} Write to {EMAIL} today."
    assert workspace.curate([text], pii=False)[0]["text"] == text


def test_each_kind_has_its_own_action_and_a_list_of_contacts_is_dropped(workspace):
    contacts = "\n".join(f"张三 1381234567{n} user{n}@example.com" for n in range(5))
    texts = [f"{chinese(0)}电话{PHONE}。", f"{chinese(1)}卡号4111111111111111。", contacts, CHAT]
    rows = workspace.curate(texts, pii={"phone": "keep", "card": "Drop"}, rules=False)
    assert [row["drop_reason"] for row in rows] == [None, "pii_card", "pii_share", None]
    assert rows[1]["drop_stage"] == "cleaned" and rows[1]["text"].endswith("卡号<CARD>。")
    assert rows[0]["text"] == texts[0]
    assert [row["chat_log"] for row in rows] == [False, False, False, True]
    workspace.build(["pii.chat_logs=drop"])
    assert workspace.ledger("drop_reason", ["pii.chat_logs=drop"])[3]["drop_reason"] == "chat_log"


def test_a_takedown_removes_documents_with_their_copies_and_measures_nothing(workspace):
    texts = [english(0, 12), english(0, 12) + " More.", english(1), english(2), english(3)]
    records = [{"id": n, "text": t, "url": f"https://example.com/{n}"} for n, t in enumerate(texts)]
    rows = workspace.curate(records)
    assert [row["kept"] for row in rows[:2]].count(True) == 1
    entries = ["# by request", "http://www.example.com/1/", rows[2]["id"], "data:3", "unknown"]
    workspace.write("takedown.txt", "\r\n".join(entries).encode("utf-8-sig"))
    workspace.configure(takedown="takedown.txt")
    release = workspace.build()
    assert ran(release).keys().isdisjoint({"raw", "cleaned", "signals", "filtered"})
    assert [row["drop_reason"] for row in workspace.ledger()] == ["takedown"] * 4 + [None]
    assert [document["text"] for document in released_documents(release)] == texts[4:]
    (finding,) = (f for f in report(release)["checks"] if f["check"] == "takedown_unmatched")
    assert "1 of 4 takedown entries match no document (entry 4)" in finding["message"]


@pytest.mark.torch
def test_a_model_masks_names_throughout_a_long_text(workspace):
    sentence = "Later that day {} met the mayor of Paris."
    named, masked = sentence.format("David Miller"), sentence.format("<NAME>")
    record = {"text": f"{named} {english(0, 60)} {named}", "title": named}
    (row,) = workspace.curate([record], pii={"name_models": "dslim/bert-base-NER"}, rules=False)
    assert (row["text"], row["title"]) == (f"{masked} {english(0, 60)} {masked}", masked)
