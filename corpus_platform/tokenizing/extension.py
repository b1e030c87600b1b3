"""Adding Chinese pieces to a SentencePiece model, after its own, which keep their ids."""

import re

import orjson

from corpus_platform.core.errors import InputError
from corpus_platform.tokenizing.conversion import CONTROL, NORMAL, UNIGRAM
from corpus_platform.tokenizing.files import JSON, MODEL, token_ids
from corpus_platform.tokenizing.model_file import parse_model
from corpus_platform.tokenizing.settings import TokenizerSettings
from corpus_platform.tokenizing.training import train_model

# Han characters and Chinese punctuation. New pieces hold nothing else, so other text keeps its ids.
_CHINESE = re.compile(
    "[\u3001-\u303f\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\uff01-\uff5e\U00020000-\U000323af]+"
)


def extend_model(given: dict[str, bytes], chunks: list[str], count: int) -> tuple[bytes, int]:
    """The longer model, and how many pieces it gained."""
    import sentencepiece

    base = parse_model(given[MODEL])
    # A tokenizer.json may hold added tokens past the model's end, and their ids must stay too.
    listed = token_ids(orjson.loads(given[JSON])) if JSON in given else {}
    names = {index: name for name, index in listed.items()}
    for index in range(len(base.pieces), max(names, default=0) + 1):
        base.pieces.add(piece=names.get(index, f"<unused{index}>"), type=CONTROL)
    normalise = sentencepiece.SentencePieceProcessor(model_proto=given[MODEL]).normalize
    runs = [run for chunk in chunks for run in _CHINESE.findall(normalise(chunk))]
    if not runs:
        raise InputError("tokenizer.extend: the mix holds no Chinese text to learn pieces from.")
    known = {piece.piece for piece in base.pieces}
    is_unigram = base.trainer_spec.model_type == UNIGRAM
    size = 300 + count + sum(bool(_CHINESE.fullmatch(piece)) for piece in known)
    settings = TokenizerSettings(vocab_size=size, algorithm="unigram" if is_unigram else "bpe")
    learnt = [
        piece
        for piece in parse_model(train_model(runs, settings)).pieces
        if piece.type == NORMAL and piece.piece not in known and _CHINESE.fullmatch(piece.piece)
    ]
    # Characters first, since longer pieces are made of them.
    chosen = {piece.piece for piece in sorted(learnt, key=lambda p: len(p.piece) > 1)[:count]}
    # BPE merges by rank, and the model's own merges keep their precedence.
    last = min(piece.score for piece in base.pieces)
    for rank, piece in enumerate(piece for piece in learnt if piece.piece in chosen):
        score = piece.score if is_unigram else last - (rank + 1) * max(1, -last / 2**22)
        base.pieces.add(piece=piece.piece, score=score, type=NORMAL)
    base.trainer_spec.vocab_size = len(base.pieces)
    return base.SerializeToString(), len(chosen)
