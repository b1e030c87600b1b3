"""Training a SentencePiece model that gives every text back exactly."""

import io
import re
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import TEXT, offsets_of, text_buffers
from corpus_platform.core.compiled import F64, I64, U64
from corpus_platform.core.hashing import lottery
from corpus_platform.core.shuffling import enumerate_repeats
from corpus_platform.tokenizing.bpe import learn_merges
from corpus_platform.tokenizing.conversion import NORMAL, SPACE_MARK
from corpus_platform.tokenizing.model_file import parse_model
from corpus_platform.tokenizing.settings import RESERVED_TOKENS, TokenizerSettings

# Texts are sampled by chunk, so that one book neither swamps the sample nor misses it.
CHUNK_BYTES = 2048
_MAX_COVERAGE = 0.9999
_SCORE_STEPS = 8
# SentencePiece neither counts this character, nor lets a piece hold it.
_BREAK = "\0"
# Its own marks for the end of a piece, and for what is unknown.
_RESERVED_CHARS = "\x1f\u2585"


def sample_chunks(texts: pa.ChunkedArray, identities: U64, rates: F64) -> tuple[pa.Array, I64]:
    """Chunks, each drawn `rate` times on average, and the row that each came from."""
    data, offsets = text_buffers(texts)
    counts = -(-np.diff(offsets) // CHUNK_BYTES)
    rows, places = enumerate_repeats(counts)
    # No seed: reshuffling a corpus must not change its vocabulary.
    luck = lottery(identities[rows] + places.astype(np.uint64), 0, "tokenizer") / 2.0**64
    drawn = np.repeat(np.arange(len(rows)), (rates[rows] + luck).astype(np.int64))
    starts = offsets[rows[drawn]] + places[drawn] * CHUNK_BYTES
    ends = np.minimum(starts + CHUNK_BYTES, offsets[rows[drawn] + 1])
    view = data.data
    chunks = [
        str(view[a:b], "utf-8", "ignore")
        for a, b in zip(starts.tolist(), ends.tolist(), strict=True)
    ]
    return pa.array(chunks, TEXT), rows[drawn]


def train_model(chunks: list[str], settings: TokenizerSettings) -> bytes:
    reserved = 256 * settings.byte_fallback + len(RESERVED_TOKENS) + len(settings.special_tokens)
    # Merges need room too: characters that do not fit the vocabulary fall back to bytes.
    room = (settings.vocab_size - reserved) * 2 // 3
    train = _train_bpe if settings.algorithm == "bpe" else _train_unigram
    return bytes(train(chunks, settings, room).SerializeToString())


def _train_bpe(chunks: list[str], settings: TokenizerSettings, room: int) -> Any:
    """SentencePiece gives the file's settings and reserved pieces."""
    model = train_with_library([], settings, _MAX_COVERAGE)
    reserved = [piece for piece in model.pieces if piece.type != NORMAL]
    del model.pieces[len(reserved) :]
    spelt = re.compile("|".join(re.escape(piece.piece) for piece in reserved))
    chunks = [spelt.sub(_BREAK, chunk) for chunk in chunks]
    alphabet = _alphabet(chunks)[:room]
    merges = learn_merges(chunks, alphabet, split_digits=settings.digits == "split")
    wanted = settings.vocab_size - len(reserved) - len(alphabet)
    for rank, piece in enumerate([*islice(merges, wanted), *alphabet]):
        model.pieces.add(piece=piece, score=-float(rank))
    model.trainer_spec.vocab_size = len(model.pieces)
    return model


def _alphabet(chunks: list[str]) -> list[str]:
    """The space, and the commonest characters that a piece may hold."""
    counts = count_characters(chunks)
    counts[ord(SPACE_MARK)] += counts[ord(" ")] + 1
    counts[[ord(_BREAK), ord(" ")]] = 0
    ranked = _commonest_first(counts)
    covered = (offsets_of(counts[ranked])[:-1] / counts.sum()).astype(np.float32)
    needed = map(chr, ranked[covered < _MAX_COVERAGE].tolist())
    return [char for char in dict.fromkeys([SPACE_MARK, *needed]) if char not in _RESERVED_CHARS]


def _train_unigram(chunks: list[str], settings: TokenizerSettings, room: int) -> Any:
    counts, coverage = count_characters(chunks), _MAX_COVERAGE
    ranked = _commonest_first(counts)
    if counts[ranked[:room]].sum() < _MAX_COVERAGE * counts.sum():
        # SentencePiece accepts no coverage under 98%, so it must not see the others.
        hidden = dict.fromkeys(ranked[room:].tolist(), _BREAK)
        chunks, coverage = [chunk.translate(hidden) for chunk in chunks], 1.0
    model = train_with_library(chunks, settings, coverage)
    # Libraries add scores up at different precisions. With round ones they find the same best path.
    for piece in model.pieces:
        piece.score = round(piece.score * _SCORE_STEPS) / _SCORE_STEPS
    return model


def train_with_library(chunks: list[str], settings: TokenizerSettings, coverage: float) -> Any:
    import sentencepiece

    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        # Without a piece for the space, it would be spelt as the bytes of U+2581.
        sentence_iterator=iter([*chunks, " "]),
        required_chars=SPACE_MARK,
        model_writer=model,
        model_type=settings.algorithm,
        vocab_size=settings.vocab_size,
        hard_vocab_limit=False,
        character_coverage=coverage,
        byte_fallback=settings.byte_fallback,
        split_digits=settings.digits == "split",
        control_symbols=[*settings.special_tokens, *["<unk>"] * bool(settings.rare_token)],
        unk_piece=settings.rare_token or "<unk>",
        # A tab must survive, however rare it is.
        user_defined_symbols=[] if settings.byte_fallback else ["\t"],
        # SentencePiece's defaults would rewrite punctuation, drop spaces and skip long lines.
        normalization_rule_name="identity",
        add_dummy_prefix=False,
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        max_sentence_length=2 * CHUNK_BYTES,
        unk_id=0,
        bos_id=1,
        eos_id=2,
        pad_id=3,
        num_threads=1,
        minloglevel=2,
    )
    return parse_model(model.getvalue())


def count_characters(chunks: list[str]) -> I64:
    """By code point."""
    counts = np.zeros(0x110000, np.int64)
    for start in range(0, len(chunks), 4096):
        points = np.frombuffer("".join(chunks[start : start + 4096]).encode("utf-32-le"), np.uint32)
        np.add.at(counts, points, 1)
    return counts


def _commonest_first(counts: I64) -> I64:
    present = np.flatnonzero(counts)
    return present[np.argsort(-counts[present], kind="stable")]
