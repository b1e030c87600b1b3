"""Damage to a file."""

import os


def flip(path, rng=None):
    data = bytearray(path.read_bytes())
    data[rng.randrange(len(data)) if rng else len(data) // 2] ^= 1
    path.write_bytes(data)


def rot(path):
    """As a failing disk would, with no change of size or time."""
    status = path.stat()
    flip(path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
