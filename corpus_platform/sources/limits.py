"""The sizes past which input is refused."""

MAX_RECORD_BYTES = 256 << 20
MAX_ROW_BYTES = 64 << 20
MAX_PAGE_BYTES = 32 << 20
MAX_WRAPPINGS = 6
"""Archives and compressions around one file."""
RATIO_GRACE_BYTES = 32 << 20


class RefusedError(Exception):
    """A file is not damaged, yet cannot be read as it is. The message says what to do."""
