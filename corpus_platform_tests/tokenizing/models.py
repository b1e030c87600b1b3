"""Tokenizers to import, and texts that are hard on them."""

import sentencepiece
import tokenizers

from corpus_platform_tests.prose import bilingual

_AWKWARD = [
    "def f(x):\n    if x:\n\t\treturn 1000 + x2\n\n        pass  # ===================== ok",
    "aaaaaaa  aa   a <s>struck</s> <0x41> ▁bar 共１２3人，の字カー "
    "한글 éa\u0301b Ωμέγα мир \0 \x1f.",
]
TRAINING_TEXTS = bilingual(30) + _AWKWARD * 9


def byte_level_tokenizer(path, filler=0):
    """Ids of text start above `filler`."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    pieces = [f"unused{n}" for n in range(filler)] + alphabet + ["th"]
    tokenizer = tokenizers.Tokenizer(
        tokenizers.models.BPE({p: n for n, p in enumerate(pieces)}, [("t", "h")])
    )
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|endoftext|>"])
    tokenizer.save(str(path))


def model_of(release):
    return sentencepiece.SentencePieceProcessor(str(release.path / "tokenizer/tokenizer.model"))
