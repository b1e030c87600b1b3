"""CSV and TSV, as spreadsheets and scripts save them."""

import csv
import io
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from corpus_platform.sources.decoding import Stream
from corpus_platform.sources.fields import distinct_names, names_text
from corpus_platform.sources.limits import MAX_ROW_BYTES, RefusedError
from corpus_platform.sources.records import Records, Unreadable
from corpus_platform.sources.settings import FieldNames, ReadSettings

_DELIMITERS = "\t;,|"
_ONE_COLUMN = "\x1f"
_SAMPLE_ROWS, _MAX_TITLE_ROWS = 200, 30
# How often a line may be read again for stray quotes above it, on average.
_REREADS, _GRACE_LINES = 10, 1_000_000
_EXCEL_HINT = re.compile(r'"?sep=([^"\r\n])"?[\r\n]')
_NOT_A_NAME = re.compile(r"^[\d\s.,:/+%-]+$|[。！，]|\w[.!]$|://|^.{50}", re.DOTALL)
_UNDECODED = re.compile("[\udc80-\udcff]")


@dataclass(frozen=True)
class _Shape:
    delimiter: str
    agreement: float
    """The share of rows that have the usual number of cells."""
    columns: list[str]
    header: list[str] | None
    header_lines: int
    """The header's last line, with all that stands above it."""
    names_text: bool

    @property
    def is_padded(self) -> bool:
        """As in `id, text`."""
        return bool(self.header and all(cell.startswith(" ") for cell in self.header[1:] or [""]))


def read_delimited(stream: Stream, settings: ReadSettings, usual: str) -> Records:
    """Records are numbered by their first line. `usual` is the delimiter that the name implies."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    shape = _find_shape(stream.peek().decode(errors="surrogateescape"), settings, usual)
    width = len(shape.columns)
    for number, row in _rows(_Lines(stream), shape):
        if isinstance(row, Unreadable):
            yield number, row
            continue
        cells = "".join(row)
        if number <= shape.header_lines or row == shape.header or not cells.strip(" ,;\x1a"):
            continue
        size = len(cells)
        if not cells.isascii() and _UNDECODED.search(cells):
            yield number, Unreadable("the row holds bytes that are invalid in its encoding", size)
        elif any(cell.strip() for cell in row[width:]):
            cause = f"the row has {len(row)} cells and the header {width}; quote its text"
            yield number, Unreadable(cause, size)
        else:
            yield number, {k: cell or None for k, cell in zip(shape.columns, row, strict=False)}


class _Lines:
    """Remembers the lines of the row in hand, so that a stray quote costs only its own line."""

    def __init__(self, stream: Stream) -> None:
        self._file = io.TextIOWrapper(stream, "utf-8", "surrogateescape", newline="")
        self.again, self.held, self.size = deque[str](), list[str](), 0

    def __iter__(self) -> _Lines:
        return self

    def __next__(self) -> str:
        line = self.again.popleft() if self.again else self._file.readline(MAX_ROW_BYTES)
        if not line:
            raise StopIteration
        self.held.append(line)
        self.size += len(line)
        if self.size >= MAX_ROW_BYTES:
            raise RefusedError(f"a row is over the limit of {MAX_ROW_BYTES >> 20} MiB.")
        return line


def _rows(lines: _Lines, shape: _Shape) -> Iterator[tuple[int, list[str] | Unreadable]]:
    reader = csv.reader(
        lines, delimiter=shape.delimiter, skipinitialspace=shape.is_padded, strict=True
    )
    number, reread = 1, 0
    while True:
        lines.held, lines.size = [], 0
        try:
            row: list[str] | Unreadable = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            first, *others = lines.held
            # Most programs write TSV with no quoting at all.
            if "end of data" in str(error) and shape.delimiter != "\t":
                raise EOFError(f"the quote opened on line {number} is never closed") from error
            if (reread := reread + len(others)) > _REREADS * number + _GRACE_LINES:
                raise OSError(f"from line {number} on, quotes are never closed") from error
            lines.again.extendleft(reversed(others))
            lines.held, row = [first], first.rstrip("\r\n").split(shape.delimiter)
            if len(row) != len(shape.columns):
                row = Unreadable('a quote inside a quoted cell must be doubled ("")', len(first))
        yield number, row
        number += len(lines.held)


def _find_shape(head: str, settings: ReadSettings, usual: str) -> _Shape:
    hint = _EXCEL_HINT.match(head)
    if delimiter := settings.delimiter or (hint and hint[1]):
        return _shape(head, delimiter, settings.fields)
    shapes = [_shape(head, each, settings.fields) for each in dict.fromkeys(usual + _DELIMITERS)]
    single = _shape(head, _ONE_COLUMN, settings.fields)
    tables = [
        shape
        for shape in shapes
        if len(shape.columns) > 1
        and (shape.names_text or (not single.names_text and shape.agreement > 0.6))
    ]
    return max(tables, key=lambda s: (s.names_text, bool(s.header), s.agreement), default=single)


def _shape(head: str, delimiter: str, names: FieldNames) -> _Shape:
    reader = csv.reader(io.StringIO(head, newline=""), delimiter=delimiter)
    filled = ((reader.line_num, row) for row in reader if "".join(row).strip())
    rows = [(n, row) for n, row in islice(filled, _SAMPLE_ROWS) if not row[0].startswith("sep=")]
    widths = Counter(len(row) for _, row in rows) or Counter([1])
    width = max(widths, key=lambda each: (widths[each], each))
    agreement = widths[width] / widths.total()
    top = rows[:_MAX_TITLE_ROWS]
    named = [pair for pair in top if names_text(pair[1], names) and _share_of_names(pair[1]) > 0.5]
    # Without a known name, the header is the row of names before the first full row of data.
    full = [pair for pair in top if len(pair[1]) >= width and _filled(pair[1]) > width // 2]
    likely = [pair for pair in full[:1] if _share_of_names(pair[1]) == 1]
    if not (named or likely):
        columns = distinct_names([""] * width)
        return _Shape(delimiter, agreement, columns, None, 0, names_text=False)
    line, header = max(named or likely, key=lambda pair: _filled(pair[1]))
    columns = distinct_names(_UNDECODED.sub("?", cell).strip().strip('"') for cell in header)
    return _Shape(delimiter, agreement, columns, header, line, bool(named))


def _filled(row: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _share_of_names(row: list[str]) -> float:
    return sum(not _NOT_A_NAME.search(cell.strip()) for cell in row) / len(row)
