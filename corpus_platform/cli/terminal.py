"""Printing. Whatever came from users' files is shown as text, never obeyed as markup or escapes."""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from corpus_platform.core.errors import CorpusError

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNLIMITED_WIDTH = 100_000


def inert(text: str) -> str:
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def cell(value: Any, limit: int = 200) -> str:
    """Any value, on one line."""
    text = "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)
    return (text[:limit] + "…" * (len(text) > limit)).replace("\n", "\\n")


def say(message: str) -> None:
    """Progress and errors go to standard error."""
    print(inert(message), file=sys.stderr, flush=True)


def show(message: str = "") -> None:
    _write(f"{inert(message)}\n".encode(sys.stdout.encoding, "backslashreplace"))


def show_json(value: Any) -> None:
    _write(_json(value) + b"\n")


def show_json_list(parts: Iterable[list[Any]]) -> None:
    """One list, without holding all of it."""
    opening = b"["
    for part in filter(None, parts):
        _write(opening + _json(part)[1:-1])
        opening = b","
    _write(b"[]\n" if opening == b"[" else b"]\n")


def _json(value: Any) -> bytes:
    import orjson

    return orjson.dumps(value, default=str, option=orjson.OPT_NON_STR_KEYS)


def _write(data: bytes) -> None:
    try:
        sys.stdout.flush()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        # Or the interpreter would try again as it exits, and complain too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise CorpusError(f"Cannot write to standard output: {error.strerror}.") from error


def show_table(
    headings: Sequence[str], rows: Iterable[Sequence[str]], right: Collection[int] = ()
) -> None:
    """`right` holds the columns to align right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        table.add_column(
            Text(inert(heading)), justify="right" if index in right else "left", overflow="fold"
        )
    for row in rows:
        table.add_row(*(Text(inert(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH, color_system=None)
    with console.capture() as drawn:
        console.print(table)
    show("\n".join(line.rstrip() for line in drawn.get().rstrip("\n").split("\n")))


def say_progress(verb: str) -> Callable[[int, int], None]:
    """Takes how many are done and how many are wanted, and speaks at every fiftieth."""

    def progress(done: int, wanted: int) -> None:
        if done % 50 == 0:
            say(f"{verb} {done:,} of {wanted:,}.")

    return progress
