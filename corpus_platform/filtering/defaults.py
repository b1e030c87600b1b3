"""The default rules. Later layers override earlier ones; docs/rules.md gives the reasons."""

from collections.abc import Iterator, Mapping

Layer = Mapping[str, Mapping[str, float | None]]

# What no kind of text should show.
_ALL: Layer = {
    "chars": {"min": 50},
    "garbled_char_ratio": {"max": 0.02},
    "special_char_ratio": {"max": 0.3},
    "letter_ratio": {"min": 0.4},
    "repeated_fragment_ratio": {"max": 0.3},
    "duplicate_line_ratio": {"max": 0.4},
    "duplicate_line_char_ratio": {"max": 0.3},
    "top_2gram_ratio": {"max": 0.35},
    "top_3gram_ratio": {"max": 0.35},
    "top_4gram_ratio": {"max": 0.35},
    "duplicate_10gram_ratio": {"max": 0.6},
    "longest_word": {"max": 1000},
    "lorem_ipsum": {"max": 0},
}
_LANGUAGE: dict[str, Layer] = {
    "en": {"mean_word_length": {"min": 2.5, "max": 10}, "stop_words": {"min": 1}},
    "zh": {"stop_words": {"min": 1}},
    "und": {"stop_words": {"min": 1}},
}
# Raw web pages must also look like running text.
_WEB: Layer = {
    "duplicate_line_ratio": {"max": 0.3},
    "duplicate_line_char_ratio": {"max": 0.2},
    "duplicate_paragraph_ratio": {"max": 0.3},
    "duplicate_paragraph_char_ratio": {"max": 0.2},
    "hash_ratio": {"max": 0.1},
    "bullet_line_ratio": {"max": 0.9},
    "ellipsis_line_ratio": {"max": 0.3},
    "newline_ratio": {"max": 0.3},
}
_WEB_LANGUAGE: dict[str, Layer] = {
    "en": {
        "top_2gram_ratio": {"max": 0.2},
        "top_3gram_ratio": {"max": 0.18},
        "top_4gram_ratio": {"max": 0.16},
        "duplicate_5gram_ratio": {"max": 0.2},
        "duplicate_10gram_ratio": {"max": 0.15},
        "mean_word_length": {"min": 3},
        "alpha_word_ratio": {"min": 0.8},
        "capitalised_word_ratio": {"max": 0.45},
        "uppercase_ratio": {"max": 0.12},
        "stop_word_ratio": {"min": 0.2},
        "ellipsis_ratio": {"max": 0.02},
        "short_line_ratio": {"max": 0.67},
        "prose_chars": {"min": 250},
        "prose_ratio": {"min": 0.5},
        "boilerplate_ratio": {"max": 0.01},
    },
    "zh": {
        "letter_ratio": {"min": 0.55},
        "repeated_fragment_ratio": {"max": 0.15},
        "duplicate_sentence_ratio": {"max": 0.35},
        "top_2gram_ratio": {"max": 0.2},
        "top_3gram_ratio": {"max": 0.2},
        "top_4gram_ratio": {"max": 0.22},
        "duplicate_10gram_ratio": {"max": 0.4},
        "alpha_word_ratio": {"min": 0.75},
        "stop_word_ratio": {"min": 0.05},
        "ellipsis_ratio": {"max": 0.03},
        "newline_ratio": {"max": 0.15},
        "short_line_ratio": {"max": 0.8},
        "prose_ratio": {"min": 0.3},
        "boilerplate_ratio": {"max": 0.01},
    },
}
_NOT_PROSE: Layer = {
    "special_char_ratio": {"max": 0.6},
    "letter_ratio": {"min": 0.1},
    "repeated_fragment_ratio": {"max": 0.6},
    "duplicate_line_ratio": {"max": 0.85},
    "duplicate_line_char_ratio": {"max": 0.8},
    "top_2gram_ratio": {"max": None},
    "top_3gram_ratio": {"max": None},
    "top_4gram_ratio": {"max": None},
    "duplicate_10gram_ratio": {"max": 0.85},
    "mean_word_length": {"min": None, "max": None},
    "stop_words": {"min": None},
    "lorem_ipsum": {"max": None},
}
NOT_PROSE_DOMAINS = ("code", "math")
_SPAM: Layer = {name: {"max": 7} for name in ("gambling_score", "adult_score", "seo_spam_score")}
# These quote spam's words in order to judge, treat or describe it.
_SCHOLARLY_DOMAINS = ("encyclopedia", "law", "medical", "papers", "books", *NOT_PROSE_DOMAINS)


def default_layers(language: str, domain: str, *, raw_web: bool) -> Iterator[Layer]:
    # First, so that spam is dropped under its own name.
    if raw_web or domain not in _SCHOLARLY_DOMAINS:
        yield _SPAM
    yield _ALL
    yield _LANGUAGE.get(language, {})
    if domain in NOT_PROSE_DOMAINS:
        yield _NOT_PROSE
    elif raw_web:
        yield _WEB
        yield _WEB_LANGUAGE.get(language, {})
