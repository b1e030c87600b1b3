import json

import pytest

from corpus_platform import CorpusError
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.sources.files import delimited, rows_of, texts_of

TEXTS = bilingual(12)


ROWS = [[n, f'{text}, "quoted";\tand\nmore'] for n, text in enumerate(TEXTS)]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "top",
    [
        [["id", "text"]],
        [[" ID", "Text "], [], ["", ""]],
        [["Export of May, final"], ["Made on", "2024-05-01"], [], ["id", "text"]],
        [["My export", ""], ["number", "review"]],
        [],
    ],
    ids=["plain", "case", "titles", "unusual", "headerless"],
)
def test_csv_as_spreadsheets_save_it(workspace, delimiter, top):
    content = delimited([*top, *ROWS, ["", ""]], delimiter=delimiter)
    assert texts_of(workspace, "a.csv", content) == [text for _, text in ROWS]


def test_csv_with_one_column_keeps_its_commas(workspace):
    texts = ["One, two and three.", "Four, five and six."]
    assert texts_of(workspace, "a.csv", "\n".join(["text", *texts])) == texts


def test_tsv_without_quoting_keeps_its_quotes(workspace):
    texts = ['"Hello" he said', '"never closed', "plain", 'the "end"']
    content = "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))
    assert texts_of(workspace, "a.tsv", content) == texts


def test_a_bad_row_costs_itself_and_a_cut_one_is_damage(workspace):
    rows = rows_of(workspace, "a.csv", 'id,text\n1,one\n2,two, unquoted\n3,"th\nree"\n4,four')
    assert [row["text"] for row in rows] == ["one", "", "th\nree", "four"]
    assert (rows[1]["record"], rows[3]["record"]) == (3, 6)
    assert "3 cells" in rows[1]["problem"]
    with pytest.raises(CorpusError, match="quote opened on line 3 is never closed"):
        rows_of(workspace, "a.csv", 'id,text\n1,one\n2,"cut here')


def test_prose_columns_are_read_and_named_when_none_is_called_text(workspace):
    rows = [["内科", "标题", TEXTS[n], TEXTS[n + 1]] for n in range(5)]
    workspace.write("data/a.csv", delimited([["department", "title", "ask", "answer"], *rows]))
    workspace.configure(rules=False, dedup=False)
    [check] = workspace.build().checks
    assert "`ask` + `answer` was read as the text" in check["message"]
    first = workspace.ledger()[0]
    assert first["text"] == f"{TEXTS[0]}\n\n{TEXTS[1]}"
    assert json.loads(first["metadata"]) == {"department": "内科"}
