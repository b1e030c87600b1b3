import pytest

from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.workspace import files_holding

EMAIL, PHONE = "li.wei@example.com", "13812345678"
CHAT = "\n".join(f"2021-03-04 21:0{n}:11 {'甲乙'[n % 2]}\n{chinese(n, 1)}" for n in range(6))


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
    assert workspace.build().report["personal_data"]["masked"] == {"email": 2, "phone": 1}

    store = workspace.folder / ".corpus"
    leaks = files_holding(store, EMAIL, PHONE)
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


@pytest.mark.torch
def test_a_model_masks_names_throughout_a_long_text(workspace):
    sentence = "Later that day {} met the mayor of Paris."
    named, masked = sentence.format("David Miller"), sentence.format("<NAME>")
    between = [english(seed, 10) for seed in range(8)]

    long = {"text": f"{named} {f' {named} '.join(between)} {named}", "title": named}
    records = [long, {"text": english(9), "title": ""}, {"text": named}]
    rows = workspace.curate(records, pii={"name_models": "dslim/bert-base-NER"}, rules=False)
    assert rows[0]["text"].count("Later that day <NAME>") == len(between) + 1
    assert all(part in rows[0]["text"] for part in between)
    assert [rows[0]["title"], rows[1]["text"], rows[2]["text"]] == [masked, english(9), masked]
