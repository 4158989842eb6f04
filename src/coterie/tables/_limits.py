"""The sizes past which a file is refused before it fills the memory."""

MAX_TEXT_BYTES = 4 * 2**30  # after unpacking
MAX_WORKBOOK_BYTES = 2 * 2**30  # after unpacking
MAX_COLUMNS = 50_000
MAX_CELLS = 1_000_000_000  # a vector is one cell


def check_bytes(n_bytes: int, limit: int) -> None:
    if n_bytes > limit:
        raise ValueError(f"The file's contents exceed the limit of {limit / 2**30:g} GiB. Save it as Parquet.")


def check_shape(n_rows: int, n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}.")
    if n_rows * n_columns > MAX_CELLS:
        raise ValueError(f"The table has {n_rows:,} rows of {n_columns:,} cells, and the limit is {MAX_CELLS:,} cells.")
