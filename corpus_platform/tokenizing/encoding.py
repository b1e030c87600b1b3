"""Text to token ids, by the fastest encoder that gives the reference library's ids."""

import functools
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpus_platform.core.arrays import byte_strings, numbers, offsets_of, text_array
from corpus_platform.core.compiled import I64, U32
from corpus_platform.tokenizing.conversion import SPACE_MARK, to_tokenizer_json
from corpus_platform.tokenizing.files import JSON, MODEL, Vocabulary, token_ids
from corpus_platform.tokenizing.han_runs import HanRuns
from corpus_platform.tokenizing.merging import Merges

Encode = Callable[[bytes], Any]
Reference = Literal["sentencepiece", "tokenizers"]

_PROBES = (
    "Hello, world! It's 10² m — 12345.678 naïve café  two  spaces \n\n",
    "\tdef f(x):\n        return x\n",
    " 你好，世界！面积是10²米（约）……𠮷🙂 繁體字 かな 한글 <s></s><|endoftext|><pad><unk>",
)
# A sound tokenizer may normalise these, so they test agreement only.
_ODD_PROBES = (
    "e\u0301 ﬁ Ａ１ İ\u00a0\u3000\u200b\x00\r\n\x85 WE'LL can’t ١٢٣ ไทย 1234567  ",
    "",
)
_NONCHARACTERS = [chr(point) for point in range(0xFDD0, 0xFDF0)]


def reference_of(files: dict[str, bytes]) -> Reference:
    return "sentencepiece" if MODEL in files else "tokenizers"


def examine(files: dict[str, bytes], reference: Reference) -> dict[str, bool]:
    """Whether the fast encoder can stand in for the reference, and whether decoding is exact."""
    encode, decode = reference_codec(files, reference)
    probes = [probe.encode() for probe in _PROBES + _ODD_PROBES]
    expected = list(map(encode, probes))
    try:
        if merges := Merges.of(orjson.loads(files[JSON])):
            found = [merges.encode(pa.array([probe.decode()]))[0] for probe in probes]
        else:
            found = list(map(_fast(files, reference), probes))
        agrees = [ids.tolist() for ids in found] == expected
    except ValueError, RuntimeError:
        agrees = False
    return {"fast": agrees, "lossless": tuple(map(decode, expected[: len(_PROBES)])) == _PROBES}


class Encoder:
    """Text that spells a special token is ordinary text. Each document gets one end token."""

    def __init__(
        self, files: dict[str, bytes], vocabulary: Vocabulary, reference: Reference, *, fast: bool
    ) -> None:
        definition = orjson.loads(files[JSON])
        self._merges = Merges.of(definition) if fast else None
        if not self._merges:
            self._encode = _fast(files, reference) if fast else reference_codec(files, reference)[0]
        _load_fast.cache_clear()  # Its memory must end with this encoder.
        self._vocabulary = vocabulary
        ids, names = token_ids(definition), [f"<0x{byte:02X}>" for byte in range(256)]
        self._byte_ids = [ids[name] for name in names] if all(n in ids for n in names) else []
        self._han = HanRuns.of(definition, vocabulary.vocab_size, self._encode_all)

    def encode(self, texts: pa.Array) -> pa.Array:
        """The bytes of each document's ids."""
        ids, offsets = (
            self._han.encode(texts, self._encode_all) if self._han else self._encode_all(texts)
        )
        width = self._vocabulary.width
        ended = np.insert(ids.astype(f"<u{width}"), offsets[1:], self._vocabulary.eos_id)
        return text_array(ended, (offsets + np.arange(len(offsets))) * width, pa.large_binary())

    def _encode_all(self, texts: pa.Array) -> tuple[U32, I64]:
        if self._merges:
            return self._merges.encode(texts)
        encoded = [self._encode(bytes(text)) for text in byte_strings(texts)]
        if self._byte_ids:
            has_mark = pc.match_substring_regex(texts, SPACE_MARK)
            for row in np.flatnonzero(numbers(has_mark)).tolist():
                encoded[row] = self._spell_marks(texts[row].as_py(), encoded[row])
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return np.concatenate([[], *encoded], dtype=np.uint32, casting="unsafe"), offsets_of(
            lengths
        )

    def _spell_marks(self, text: str, plain: Any) -> Any:
        """SentencePiece reads a literal U+2581 as a space, so give it as bytes instead."""
        ids = self._byte_ids
        stand_in = next((char for char in _NONCHARACTERS if char not in text), None)
        if not stand_in:
            return plain
        encoded: NDArray[np.int64] = np.array(
            self._encode(text.replace(SPACE_MARK, stand_in).encode())
        )
        windows = np.lib.stride_tricks.sliding_window_view(encoded, 3)
        starts = np.flatnonzero((windows == [ids[byte] for byte in stand_in.encode()]).all(axis=1))
        encoded[starts[:, None] + np.arange(3)] = [ids[byte] for byte in SPACE_MARK.encode()]
        return encoded


def reference_codec(
    files: dict[str, bytes], reference: Reference
) -> tuple[Encode, Callable[[Any], str]]:
    if reference == "sentencepiece":
        import sentencepiece

        processor = sentencepiece.SentencePieceProcessor(model_proto=files[MODEL])
        return processor.encode, processor.decode
    import tokenizers

    tokenizer = tokenizers.Tokenizer.from_str(files[JSON].decode())
    tokenizer.encode_special_tokens = True
    return (
        lambda text: tokenizer.encode(text.decode(), add_special_tokens=False).ids,
        lambda ids: tokenizer.decode(ids, skip_special_tokens=False),
    )


def _fast(files: dict[str, bytes], reference: Reference) -> Encode:
    return _load_fast(files[MODEL if reference == "sentencepiece" else JSON], reference)


@functools.lru_cache(maxsize=1)
def _load_fast(file: bytes, reference: Reference) -> Encode:
    """Kept from `examine` for the first `Encoder`, since loading takes as long as 20 MB of text."""
    import gigatoken

    if reference == "sentencepiece":
        definition = to_tokenizer_json(file, space=SPACE_MARK)
    else:
        definition = orjson.loads(file)
    definition["added_tokens"] = [t for t in definition["added_tokens"] if not t["special"]]
    return gigatoken.Tokenizer.from_json(orjson.dumps(definition)).backend.encode
