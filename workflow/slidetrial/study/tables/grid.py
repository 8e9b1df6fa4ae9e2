"""A file as a table of text: no type is guessed, and every row keeps its number."""

import csv
import datetime
import io
import unicodedata
import zipfile
from collections.abc import Collection, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from slidetrial.errors import InputError, Problem, choices
from slidetrial.study.source import Source
from slidetrial.study.spelling import column_key

if TYPE_CHECKING:
    from python_calamine import CalamineSheet

MAX_BYTES = 1_000_000_000
MAX_COLUMNS = 2000
HEADER_SEARCH_ROWS = 50
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
SEPARATORS = ",;\t|"

Rows = Sequence[Sequence[str]]


def read_grid(path: Path, source: Source, expected: Collection[str]) -> pd.DataFrame:
    """The cells below the row that holds most of the `expected` column names, indexed by row number."""
    if not path.is_file():
        remedy = "Relative paths start in the study file's folder."
        raise InputError(Problem(source.file, "There is no such file.", remedy))
    _within_limit(source, path.stat().st_size)
    keys = {column_key(name) for name in expected}
    if path.suffix.lower() == ".parquet":
        rows = _parquet(path, source)
    elif path.suffix.lower() in WORKBOOKS:
        rows = _workbook(path, source, keys)
    else:
        rows = _delimited(path, source, keys)
    return _below_header(rows, source, keys)


def _within_limit(source: Source, size: int) -> None:
    if size > MAX_BYTES:
        remedy = "Remove the columns that the study does not need."
        raise InputError(Problem(source.file, f"It holds over {MAX_BYTES:,} bytes.", remedy))


def _header(rows: Rows, keys: set[str]) -> tuple[int, int]:
    """How many expected names the best row holds, and its position."""
    counts = [len(keys & {column_key(cell) for cell in row}) for row in rows[:HEADER_SEARCH_ROWS]]
    return (max(counts), counts.index(max(counts))) if counts else (0, 0)


def _delimited(path: Path, source: Source, keys: set[str]) -> Rows:
    from charset_normalizer import from_bytes

    encodings = [source.encoding] if source.encoding else ["utf_8", "utf_16", "cp1252"]
    decoded = from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=10).best()
    if decoded is None or "\0" in str(decoded):
        raise InputError(Problem(source.file, "It is not text.", "Save it as UTF-8 CSV, or set `encoding`."))
    text = unicodedata.normalize("NFC", str(decoded))

    def fit(separator: str) -> tuple[int, int]:
        lines = islice(io.StringIO(text[:1_000_000], newline=None), HEADER_SEARCH_ROWS)
        start = [[cell.strip('"\n ') for cell in line.split(separator)] for line in lines]
        return _header(start, keys)[0], max(map(len, start), default=0)

    stream = io.StringIO(text, newline="")
    reader = csv.reader(stream, delimiter=max(SEPARATORS, key=fit), skipinitialspace=True, strict=True)
    rows: list[tuple[str, ...]] = []  # The garbage collector leaves tuples of text alone.
    try:
        rows.extend(map(tuple, reader))
    except csv.Error as error:
        remedy = 'Close every quote, and write a quote inside a cell as "".'
        raise InputError(Problem(source.file, f"Broken CSV: {error}.", remedy, len(rows) + 1)) from None
    return rows


def _text(cell: object) -> str:
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, datetime.date) else unicodedata.normalize("NFC", str(cell))


def _sheet(sheet: "CalamineSheet") -> Rows:
    """A cell merged downwards, such as a case's id beside its cores, holds for each of its rows."""
    rows = [[_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return rows


def _workbook(path: Path, source: Source, keys: set[str]) -> Rows:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _within_limit(source, sum(member.file_size for member in archive.infolist()))
    try:
        book = CalamineWorkbook.from_path(path)
        if source.sheet and source.sheet not in book.sheet_names:
            remedy = choices(source.sheet, book.sheet_names)
            raise InputError(Problem(source.file, f"It has no sheet '{source.sheet}'.", remedy))
        names = [source.sheet] if source.sheet else book.sheet_names
        merges = path.suffix.lower() != ".ods"
        sheets = {name: _sheet(book.get_sheet_by_name(name, load_merged_cells=merges)) for name in names}
    except CalamineError as error:
        raise InputError(Problem(source.file, f"Not a workbook: {error}.", "Save it again.")) from None
    fits = {name: _header(rows, keys)[0] for name, rows in sheets.items()}
    best = [name for name, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1 and fits[best[0]]:
        raise InputError(
            Problem(source.file, f"The sheets {', '.join(best)} all fit.", "Name one as `sheet`.")
        )
    return sheets[best[0]]


def _parquet(path: Path, source: Source) -> Rows:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(path)
        _within_limit(source, file.metadata.num_rows * file.metadata.num_columns * 8)
        table = file.read()
    except pa.ArrowInvalid:
        raise InputError(Problem(source.file, "It is not a Parquet file.", "Save it again.")) from None
    columns = ([_text(cell) for cell in column.to_pylist()] for column in table.columns)
    return [table.column_names, *zip(*columns, strict=True)]


def _below_header(rows: Rows, source: Source, keys: set[str]) -> pd.DataFrame:
    found, at = _header(rows, keys)
    if not found:
        first = max(rows[:HEADER_SEARCH_ROWS], key=lambda row: sum(map(bool, row)), default=[])
        message = f"No header has a column that we know; its columns seem to be: {', '.join(first)[:300]}."
        remedy = "Rename them, or map them, as in `columns: {slide_id: Slide}`."
        raise InputError(Problem(source.file, message if first else "It is empty.", remedy))
    header = [cell.strip() for cell in rows[at]]
    if (width := max(map(len, rows))) > MAX_COLUMNS:
        remedy = "Remove those that the study does not need."
        raise InputError(Problem(source.file, f"It has over {MAX_COLUMNS} columns.", remedy))
    body = [row if len(row) == width else (*row, *[""] * (width - len(row))) for row in rows[at + 1 :]]
    cells = pd.DataFrame(body, index=range(at + 2, len(rows) + 1), columns=range(width), dtype="str")
    cells = cells.apply(lambda column: column.str.strip())
    named = [
        n for n, name in enumerate(header) if name and not name.startswith(("Unnamed: ", "__index_level"))
    ]
    stray = (cells.iloc[:, named[-1] + 1 :] != "").any(axis=1)
    problems = [
        Problem(
            source.file, "It has more cells than the header.", "Put text with a separator in quotes.", row
        )
        for row in cells.index[stray]
    ]
    cells = cells[named].set_axis([header[n] for n in named], axis=1)
    twice = cells.columns[cells.columns.map(column_key).duplicated()]
    problems += [Problem(source.file, f"Two columns are named '{n}'.", "Rename one.", at + 1) for n in twice]
    if problems:
        raise InputError(*problems)
    repeats_header = (cells == cells.columns.to_numpy()).all(axis=1)
    return cells[(cells != "").any(axis=1) & ~repeats_header]
