"""Seeded random trials. FUZZ_SCALE=50 runs fifty times as many, and FUZZ_SEED=1 runs others."""

import os
import random
import re
import signal
import traceback

import pytest

SCALE, SEED = float(os.environ.get("FUZZ_SCALE", 1)), os.environ.get("FUZZ_SEED", "0")
# A hundred times what a trial needs: it tells a hang, and measures no speed.
_HANG_CPU_SECONDS = 20
_EXTREMES = [b"\0", b"\xff", b"\x80", b"\xff\xff\xff\x7f", b"\xff" * 8, bytes(8), b"-1", b"9" * 25]


class HangError(BaseException):
    """No reader's `except Exception` can swallow it."""


def _hang(*_):
    raise HangError


def fuzz(trials, trial):
    """Calls `trial` with random generators, and fails with one example of each kind of fault."""
    faults = {}
    before = signal.signal(signal.SIGPROF, _hang)
    for number in range(max(1, round(trials * SCALE))):
        signal.setitimer(signal.ITIMER_PROF, _HANG_CPU_SECONDS)
        try:
            trial(random.Random(f"{SEED}/{number}"))
        except (Exception, HangError) as error:
            frames = traceback.extract_tb(error.__traceback__)
            own = [frame for frame in frames if "/corpus_platform" in frame.filename][-1]
            place = f"{own.filename.rpartition('/')[2]}:{own.lineno} {type(error).__name__}"
            notes = " ".join(getattr(error, "__notes__", ()))
            faults.setdefault(place, f"trial {number}: {error!s:.400} {notes:.600}")
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    signal.signal(signal.SIGPROF, before)
    if faults:
        pytest.fail("\n".join(f"{place}, {fault}" for place, fault in faults.items()), False)


def mutated(rng, data, tokens=()):
    """One to four faults of disks, transfers, editors and careless writers."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at, size = rng.randint(0, len(data)), rng.choice([1, 1, 2, 4, 16, 200])
        token = rng.choice(rng.choice([_EXTREMES, tokens or _EXTREMES]))
        match rng.randrange(9):
            case 0:
                data[at : at + 1] = bytes(byte ^ 1 << rng.randrange(8) for byte in data[at:][:1])
            case 1:
                data[at : at + size] = rng.randbytes(size)
            case 2:
                data[at : at + len(token)] = token
            case 3:
                del data[at : at + size]
            case 4:
                del data[rng.choice([slice(at, None), slice(at, None), slice(at)])]
            case 5:
                data[at:at] = data[at : at + size] * rng.choice([1, 3, 1100])
            case 6:
                word = rng.choice([*re.finditer(rb'"[^"\n]*"|[\w.]+|$', data)])
                data[word.start() : word.end()] = token
            case _:
                data[at:at] = token
    return bytes(data)


def soup(rng, tokens, most=40):
    return tokens[0][:0].join(rng.choices(tokens, k=rng.randint(1, most)))


def pumped(rng, data, tokens, size=1_000_000):
    """With one or two long runs, on which work that grows with the square of its input hangs."""
    for _ in range(rng.randint(1, 2)):
        at, piece = rng.randint(0, len(data)), soup(rng, tokens, 3)
        data = data[:at] + piece * (size // len(piece)) + data[at:]
    return data
