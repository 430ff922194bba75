"""A file's bytes to a raw table, whatever its format and whatever its name says."""

import io
import math
import re
import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from charset_normalizer import from_bytes
from pydantic_core import from_json

from cldssm.errors import InvalidInputError
from cldssm_service.tables.delimited import read_delimited
from cldssm_service.tables.layout import SAMPLE_ROWS, find_layout
from cldssm_service.tables.options import TableOptions
from cldssm_service.tables.raw import RawTable
from cldssm_service.unpacking import gunzip

_GZIP, _ZIP, _PARQUET, _OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
# A table is no prose, so the library is to go by which encoding is valid, and not by how a sample of the text looks.
_BY_VALIDITY: dict[str, Any] = {
    "cp_isolation": ["utf_8", "utf_16", "utf_32", "cp1252"],
    "steps": 1,
    "chunk_size": 1,
    "threshold": math.inf,
    "preemptive_behaviour": False,
}
_BINARY_WITHIN = 1000
_JSON_START = re.compile(r'^[\s\[]*\{\s*"', re.MULTILINE)


def read_raw(content: bytes, options: TableOptions) -> RawTable:
    if content.startswith(_GZIP):
        content = gunzip(content, options.max_bytes)
        options.check_size(unpacked=len(content))
    if not content:
        raise InvalidInputError("the file is empty")
    if content.startswith(_OLD_EXCEL):
        raise InvalidInputError("this is an old or a locked Excel file; save it as .xlsx or CSV, without a password")
    if content.startswith(_ZIP):
        return _read_excel(content, options)
    if content.startswith(_PARQUET):
        return _read_parquet(content, options)
    text = _decode(content, options.encoding)
    if _JSON_START.search(text[:200]):
        return _read_json(text, options)
    return read_delimited(text, options)


def _decode(content: bytes, encoding: str | None) -> str:
    try:
        text = content.decode(encoding) if encoding else from_bytes(content, **_BY_VALIDITY).best()
    except UnicodeError as error:
        raise InvalidInputError(f"the file is not {encoding} text ({error}); correct or leave out --encoding") from None
    if text is None or "\0" in str(text)[:_BINARY_WITHIN]:
        raise InvalidInputError("the file is not text, Parquet or Excel; if it is text, name its --encoding")
    return str(text).removeprefix("\ufeff")


def _typed_table(frame: pd.DataFrame, format_name: str) -> RawTable:
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufM":
            frame.isetitem(index, frame.iloc[:, index].astype("str").fillna("").str.strip().array)
    raw = RawTable(frame, format_name)
    raw.name_columns(list(frame.columns))
    return raw


def _read_json(text: str, options: TableOptions) -> RawTable:
    records = dict(_json_records(text))
    if line := next((line for line, record in records.items() if not isinstance(record, dict)), None):
        raise InvalidInputError(f'row {line} of the JSON is not an object like {{"time": "2024-03-01", "load": 1.5}}')
    options.check_size(len(records), len(set().union(*records.values())))
    return _typed_table(pd.DataFrame(list(records.values()), index=list(records)), "JSON")


def _json_records(text: str) -> Iterator[tuple[int, Any]]:
    """The rows of JSON Lines, of an array, or of the only array in an object."""
    try:
        document = from_json(text)
    except ValueError as error:
        if not text.lstrip().partition("\n")[0].rstrip().endswith("}"):
            raise InvalidInputError(f"the JSON cannot be read: {error}") from None
        return _json_lines(text)
    if isinstance(document, dict):
        arrays = [value for value in document.values() if isinstance(value, list)]
        document = arrays[0] if len(arrays) == 1 else [document]
    return enumerate(document, 1)


def _json_lines(text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            if line.strip():
                yield number, from_json(line)
        except ValueError:
            raise InvalidInputError(f"line {number} is not JSON: {line.strip()[:60]!r}") from None


def _read_parquet(content: bytes, options: TableOptions) -> RawTable:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        groups = [file.metadata.row_group(index) for index in range(file.num_row_groups)]
        fields = [
            field for field in file.schema_arrow if not (pa.types.is_nested(field.type) or "binary" in str(field.type))
        ]
        rows = sum(group.num_rows for group in groups)
        fixed = rows * sum(column.length or 0 for column in file.schema)
        options.check_size(rows, len(fields), fixed + sum(group.total_byte_size for group in groups))
        names = [field.name for field in fields]
        table = pq.ParquetFile(pa.BufferReader(content), read_dictionary=names).read(names, use_threads=False)
        options.check_size(unpacked=sum(_unpacked_text(chunk) for column in table.columns for chunk in column.chunks))
        frame = table.to_pandas(ignore_metadata=True)
    except (pa.ArrowException, OSError) as error:
        raise InvalidInputError(f"the Parquet file is damaged: {str(error)[:200]}") from None
    frame.index += 1
    return _typed_table(frame, "Parquet")


def _unpacked_text(chunk: Any) -> int:
    """A long text is stored once, however many rows repeat it."""
    if not pa.types.is_dictionary(chunk.type):
        return 0
    return int(pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0)


def _read_excel(content: bytes, options: TableOptions) -> RawTable:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            options.check_size(unpacked=sum(entry.file_size for entry in archive.infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            return _read_workbook(content, options)
    except InvalidInputError:
        raise
    except Exception as error:  # openpyxl has no error class of its own for a damaged file
        raise InvalidInputError(
            f"the file is not a readable .xlsx workbook ({str(error)[:100]}); unpack it, or save it as .xlsx or CSV"
        ) from None


def _read_workbook(content: bytes, options: TableOptions) -> RawTable:
    import openpyxl  # slow to import

    book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True, keep_links=False)
    titles = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
    wanted = [name for name in book.sheetnames if name == options.sheet] if options.sheet else titles
    for title in wanted:
        rows = _sheet_rows(book[title], options)
        layout = find_layout(rows[:SAMPLE_ROWS], options.wanted)
        if layout is None and rows and len(rows[0]) == 1 and len(titles) == 1:  # a CSV file, opened into one column
            return read_delimited("\n".join(row[0] for row in rows), options)
        if layout is None or (len(titles) > 1 and not options.sheet and len(rows) < layout.start + 3):  # a cover
            continue
        cells = pd.DataFrame(rows[layout.start :], range(layout.start + 1, len(rows) + 1), dtype="str")
        raw = RawTable(cells, f"Excel sheet {title!r}", warnings=layout.warnings())
        if len(titles) > 1 and not options.sheet:
            raw.warnings.append(f"only sheet {title!r} of {titles} was read; choose another with --sheet")
        raw.name_columns(layout.names())
        return raw
    raise InvalidInputError(
        f"no table of numbers was found in {options.sheet or 'any sheet'!r}; the sheets are {titles}"
    )


def _sheet_rows(sheet: Any, options: TableOptions) -> list[list[str]]:
    sheet.reset_dimensions()  # writers often state them wrongly
    rows, width, characters = [], 0, 0
    for cells in sheet.iter_rows(values_only=True):
        row = [_cell_text(cell) for cell in cells]
        while row and not row[-1]:
            row.pop()
        rows.append(row)
        width, characters = max(width, len(row)), characters + len(cells) + sum(map(len, row))
        options.check_size(len(rows), width, characters)
    return [row + [""] * (width - len(row)) for row in rows]


def _cell_text(cell: object) -> str:
    if isinstance(cell, datetime):
        moment = pd.Timestamp(cell)
        nearest = moment.round("s")  # a time is stored as a fraction of a day, so it is often a hair off
        return str(nearest if abs(nearest - moment) <= timedelta(milliseconds=5) else moment).removesuffix(" 00:00:00")
    if isinstance(cell, timedelta):
        return f"{cell // timedelta(hours=1)}:{cell.seconds // 60 % 60:02}:{cell.seconds % 60:02}"
    return "" if cell is None else cell.isoformat() if isinstance(cell, time) else str(cell).strip()
