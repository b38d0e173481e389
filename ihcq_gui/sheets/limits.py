"""How large a sheet may be."""

from ihcq_gui.errors import SheetError

MAX_ROWS = 200_000
MAX_FILE_MB = 50
MAX_UNPACKED_MB = 250
MAX_CELLS = 10_000_000


def check_length(rows: int) -> None:
    if rows > MAX_ROWS:
        raise SheetError(f"it has more than the limit of {MAX_ROWS:,} rows")
