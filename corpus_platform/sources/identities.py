"""Documents' ids, from the digests of their records."""

import numpy as np
import pyarrow as pa
import xxhash

from corpus_platform.core.compiled import U64


class Identities:
    """Tells equal records apart by their order. It remembers 8 bytes of each record."""

    def __init__(self) -> None:
        self._seen: list[U64] = []
        """Sorted runs, each over twice as long as the next."""

    def of(self, digests: tuple[bytes, ...]) -> pa.Array:
        numbers = np.frombuffer(b"".join(digests), "<u8")[::2]
        order = np.argsort(numbers, kind="stable")
        run, ordinals = numbers[order], np.empty(len(numbers), np.int64)
        ordinals[order] = (
            np.arange(len(run))
            - run.searchsorted(run)
            + sum(seen.searchsorted(run, "right") - seen.searchsorted(run) for seen in self._seen)
        )
        while self._seen and len(self._seen[-1]) <= 2 * len(run):
            run = np.concatenate([self._seen.pop(), run])
            run.sort(kind="stable")
        self._seen.append(run)
        return pa.array(
            map(xxhash.xxh3_128_hexdigest, digests, ordinals.tolist(), strict=True), pa.string()
        )
