from pathlib import Path

import pytest

from corpus_platform.core.hashing import digest_bytes
from corpus_platform.store.stored import Stored


@pytest.mark.parametrize(("size", "stays_mapped"), [(1000, False), (90_000, True)])
def test_a_small_part_does_not_keep_its_whole_file_mapped(tmp_path, size, stays_mapped):
    content = bytes(range(250)) * 400
    (path := tmp_path / "parts").write_bytes(content)
    wanted = content[5000 : 5000 + size]
    part = Stored(str(path), digest_bytes(wanted), size, offset=5000).read()
    assert (str(path) in Path("/proc/self/maps").read_text()) == stays_mapped
    assert part.to_pybytes() == wanted
