import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.filtering.catalog import SIGNALS
from corpus_platform.filtering.lines import MAX_REMEMBERED
from corpus_platform.filtering.phrases import PHRASES
from corpus_platform.filtering.spam import TERMS
from corpus_platform.text.units import unit_hashes
from corpus_platform_tests.filtering.measuring import signals


def share(part, total):
    return pytest.approx(part / total) if total else None


def test_the_catalog_lists_every_numeric_signal():
    assert set(signals("x")[0]) - {"language", "language_shares", "chinese_script"} == set(SIGNALS)


@given(st.lists(st.sampled_from(["a", "bb", "中", "ccc"]), max_size=60))
def test_repeated_grams_agree_with_plain_python(words):
    found, total = signals("other text", " ".join(words))[1], len("".join(words))
    for n in range(2, 11):
        grams = [tuple(words[at : at + n]) for at in range(len(words) - n + 1)]
        if n <= 4:
            top, count = Counter(grams).most_common(1)[0] if grams else ((), 0)
            assert found[f"top_{n}gram_ratio"] == share(
                len("".join(top)) * count * (count > 1), total
            )
        else:
            covered = {
                at + k for at, gram in enumerate(grams) if gram in grams[:at] for k in range(n)
            }
            assert found[f"duplicate_{n}gram_ratio"] == share(
                sum(len(words[at]) for at in covered), total
            )


@given(st.lists(st.sampled_from(["", "", "one", "two.", "中文。", "- x", "wait..."]), max_size=20))
def test_lines_agree_with_plain_python(given_lines):
    text = "\n".join(given_lines)
    [found] = signals(text)
    lines = [line for line in given_lines if line]
    paragraphs = [part for part in re.split("\n{2,}", text.strip("\n")) if part]
    repeats = [line for at, line in enumerate(lines) if line in lines[:at]]
    assert (found["lines"], found["paragraphs"], found["sentences"]) == (
        len(lines),
        len(paragraphs),
        len(lines),
    )
    assert found["duplicate_line_ratio"] == share(len(repeats), len(lines))
    assert found["duplicate_line_char_ratio"] == share(len("".join(repeats)), len("".join(lines)))
    assert found["duplicate_paragraph_ratio"] == share(
        len(paragraphs) - len(set(paragraphs)), len(paragraphs)
    )
    assert found["bullet_line_ratio"] == share(lines.count("- x"), len(lines))
    assert found["punctuated_line_ratio"] == share(
        sum(line[-1] in ".。" for line in lines), len(lines)
    )


@given(
    st.lists(
        st.sampled_from(["The", "of", "cat", "42", "的", "猫", "read more", "上一页"]), max_size=30
    )
)
def test_words_and_phrases_agree_with_plain_python(parts):
    [found] = signals(text := " ".join(parts))
    words = re.findall(r"[A-Za-z0-9]+|\S", text)
    stops = [word for word in words if word in ("The", "of", "的", "more")]
    assert (found["words"], found["stop_words"]) == (len(words), len(set(stops)))
    assert found["stop_word_ratio"] == share(len(stops), len(words) - words.count("42"))
    assert found["navigation_phrases"] == parts.count("read more") + parts.count("上一页")


@given(
    st.integers(0, 150),
    st.sampled_from(["哈", "ab", "abc", "abcd"]),
    st.integers(1, 12),
    st.integers(0, 4),
)
def test_a_run_is_found_wherever_it_starts(before, fragment, repeats, after):
    run = fragment * repeats
    [found] = signals("".join(map(chr, range(0x400, 0x400 + before))) + run + "wxyz"[:after])
    assert found["longest_run"] == (len(run) if len(run) >= 8 and repeats >= 3 else 0)


@given(st.lists(st.text(), max_size=6))
def test_a_document_measures_the_same_alone_and_in_a_batch(texts):
    assert signals(*texts) == [signals(text)[0] for text in texts]


def test_short_lines_of_nearby_characters_are_told_apart():
    lines = [
        chr(0x4E00 + first) + chr(0x4E00 + second) for first in range(4) for second in range(99)
    ]
    [found] = signals("\n".join(lines))
    assert found["duplicate_line_ratio"] == found["duplicate_sentence_ratio"] == 0


@given(st.lists(st.text("a中#{，", min_size=1, max_size=150), min_size=1, max_size=4))
def test_widths_and_signs_agree_with_plain_python(lines):
    found = signals("#{", text := "\n".join(lines * 2), "#{")[1]
    widths = [len(line) + 2 * line.count("中") for line in lines]
    prose = [
        width >= 40 and line.count("，") > 1 for width, line in zip(widths, lines, strict=True)
    ]
    assert found["short_line_ratio"] == share(sum(width <= 30 for width in widths), len(lines))
    assert found["duplicate_line_ratio"] == share(2 * len(lines) - len(set(lines)), 2 * len(lines))
    assert found["curly_brackets"] == text.count("{")
    assert found["hash_ratio"] == share(text.count("#"), found["words"])
    assert found["prose_sentences"] >= 2 * sum(prose)


def test_no_phrase_is_listed_twice_since_the_lists_share_an_index():
    phrases = [unit_hashes(phrase).tobytes() for phrase in (*PHRASES, *TERMS)]
    assert len(set(phrases)) == len(phrases)


def test_chinese_punctuation_is_not_special_and_decimals_end_no_sentence():
    chinese, english = signals("他说：“好！”——《书》……", "Pi is 3.14 at example.com. Yes.")
    assert (chinese["special_char_ratio"], chinese["mean_word_length"]) == (0, None)
    assert english["sentences"] == 2


def test_wrapped_lines_and_unstopped_chinese_are_prose_and_menus_are_not():
    wrapped = "It was late in the evening when the old ferry came round the\nheadland and tied up."
    found = signals(
        wrapped, "本来就喜欢这个牌子，性价比高，而且这家店的货很全", "Home\nAbout\n首页"
    )
    assert [row["prose_ratio"] for row in found] == [1, 1, 0]


@pytest.mark.slow
def test_a_document_with_more_lines_than_are_remembered_still_shows_its_repeats():
    different = MAX_REMEMBERED // 2 + 1000  # Each is a line and a sentence.
    [found] = signals("".join(f"{n:x}\n" for n in range(different)) + "Again\n" * different)
    assert found["lines"] == 2 * different
    assert found["duplicate_line_ratio"] == pytest.approx(0.5)
