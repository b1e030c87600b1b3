import fasttext
import pytest

from corpus_platform import CorpusError
from corpus_platform_tests.filtering.measuring import signals
from corpus_platform_tests.prose import chinese, english

FRENCH = (
    "Le marché du samedi s'installe sur la place dès six heures du matin. Les producteurs des "
    "villages voisins y vendent leurs légumes et leurs fromages, et les habitants viennent autant "
    "pour discuter que pour remplir leur panier. "
)
TECHNICAL = (
    "调用 DataLoader 时，把 num_workers 设为四，"
    "再用 pin_memory 加快从内存到 GPU 的复制，训练就不会等待数据。"
)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("今天下雨。", "zh"),
        ("會議改到下週", "zh"),
        ("今日は雨です。", "ja"),
        ("오늘은 비가 옵니다.", "ko"),
        (TECHNICAL, "zh"),
        (english(0), "en"),
        (FRENCH, "fr"),
        ("Сегодня весь день идёт дождь, и поэтому мы решили остаться дома и читать книги.", "ru"),
        ("for (i = 0; i < n; i++) { x[i] = y[i]; }", "en"),
        ("12 + 34", "und"),
    ],
)
def test_labels(text, language):
    [found] = signals(text)
    assert found["language"] == language
    assert found["language_share"] == (None if language == "und" else 1)


def test_scripts():
    found = signals("会议改到下周", "會議改到下週", "the meeting")
    assert [row["chinese_script"] for row in found] == ["simplified", "traditional", None]


def test_the_floor_counts_the_wanted_languages_together(workspace):
    texts = [english(0) + "\n" + chinese(0), english(1, 3) + "\n" + FRENCH * 2, TECHNICAL]
    parallel, mixed, technical = workspace.curate(texts, rules=False)
    assert parallel["kept"] and technical["kept"]
    assert 0.4 < parallel["language_share"] < 0.65
    assert (mixed["drop_reason"], mixed["drop_bound"]) == ("language", 0.85)
    assert 0.2 < mixed["drop_value"] < 0.5
    only_chinese = workspace.curate(texts, rules=False, languages="zh-CN")
    assert [row["kept"] for row in only_chinese] == [False, False, True]
    assert all(row["kept"] for row in workspace.curate(texts, rules=False, languages="any"))


def test_a_fasttext_model_gives_the_labels(workspace):
    lines = [f"__label__deu_Latn {english(n)}\n__label__fra_Latn {FRENCH}\n" for n in range(50)]
    training = workspace.write("train.txt", "".join(lines))
    model = fasttext.train_supervised(str(training), dim=8, epoch=20, lr=1, thread=1, verbose=0)
    model.save_model(str(workspace.folder / "model.bin"))
    texts = [english(99), FRENCH + "\n</s>\n", "今天下雨。", ""]
    rows = workspace.curate(texts, rules=False, languages="any", language={"model": "model.bin"})
    assert [row["language"] for row in rows] == ["de", "fr", "zh", "und"]
    assert all(0 <= row["language_confidence"] <= 1 for row in rows)


@pytest.mark.parametrize(
    ("name", "cause"), [("gone.bin", "no such file"), ("recipe.yaml", "not a fastText model")]
)
def test_a_bad_model_is_named(workspace, name, cause):
    with pytest.raises(CorpusError, match=f"language.model: .*{cause}"):
        workspace.curate([english(0)], language={"model": name})
