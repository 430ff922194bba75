"""Text with separators to a raw table."""

import csv
import io
import re
from collections import deque
from contextlib import suppress
from itertools import islice, pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as arrow_csv

from cldssm.errors import InvalidInputError
from cldssm.rows.batch import RowError
from cldssm_service.tables.kinds import Kind, kind_of
from cldssm_service.tables.layout import SAMPLE_ROWS, Layout, find_layout
from cldssm_service.tables.options import TableOptions
from cldssm_service.tables.raw import RawTable
from cldssm_service.tables.time_column import time_name_rank

_SEPARATORS = ("\t", ";", "|", ",", " ")  # a tie goes to the earlier: a comma may also be a decimal mark
_NO_SEPARATOR = "\x1f"
_SAMPLE_CHARACTERS = 1 << 20
_WHOLE_LINE = re.compile(r'(?<![^\r\n])"((?:[^"\r\n]|"")*+)"[,;]*+(?![^\r\n])')
_BLOCK_BYTES = 1 << 22


def read_delimited(text: str, options: TableOptions) -> RawTable:
    if _is_quoted_whole(text[:_SAMPLE_CHARACTERS]):
        text = _WHOLE_LINE.sub(lambda line: line[1].replace('""', '"'), text)
    separator, layout = _choose_separator(text[:_SAMPLE_CHARACTERS], options)
    names = layout.names()
    lines = max(text.count("\n"), text.count("\r"))
    options.check_size(lines, len(names))
    if separator == " ":
        text = re.sub(r"(?m)^ +| (?= )| $", "", text)
    elif f'{separator} "' in text:
        text = text.replace(f'{separator} "', f'{separator}"')
    cells, ragged = _split(text, separator, len(names))
    if len(cells) + len(ragged) < lines:
        _check_quotes(text, separator)
    raw = RawTable(cells.loc[layout.start + 1 :], "text", None if separator == _NO_SEPARATOR else separator)
    _add_ragged_rows(raw, {line: row for line, row in ragged.items() if line > layout.start}, layout)
    raw.warnings += layout.warnings()
    raw.name_columns(names)
    return raw


def _is_quoted_whole(sample: str) -> bool:
    """A spreadsheet that did not split the lines into cells saves each as one cell, in quotes."""
    lines = [line for line in sample.splitlines()[:SAMPLE_ROWS] if line.strip(",; ")]
    cells = [found[1] for found in map(_WHOLE_LINE.fullmatch, lines) if found]
    rows = [cell for cell in cells if kind_of(cell) is Kind.TEXT and re.search(r"[,;|\t][ \"]*[-+.0-9]", cell)]
    return 2 * len(rows) >= len(lines) > 0


def _has_row_names(layout: Layout, rows: list[list[str]], separator: str, sample: str) -> bool:
    """R begins each row with its name, and gives that column no cell in the header."""
    header, rows = layout.header or [], [row for row in rows if len(row) == layout.width]
    if len(header) != layout.width - 1 or not any(row[-1] for row in rows) or len({row[0] for row in rows}) < len(rows):
        return False
    time = next((at for at, name in enumerate(header) if time_name_rank(name) == 2), None)
    if time is not None and Kind.TIME in layout.columns[time : time + 2]:
        return layout.columns[time] is not Kind.TIME
    # A decimal comma without quotes also gives one cell too many.
    whole = [all(re.fullmatch(r"-?\d*", cell) for cell in column) for column in zip(*rows, strict=True)]
    quoted = f'\n"{rows[0][0]}"' in sample
    return quoted or (separator != " " and (separator != "," or not any(map(all, pairwise(whole)))))


def _choose_separator(sample: str, options: TableOptions) -> tuple[str, Layout]:
    """The one under which the most cells are numbers and times."""
    layouts = {}
    for separator in (separator for separator in _SEPARATORS if separator in sample):
        rows = _rows(sample, separator, options)
        layout = find_layout(rows, options.wanted)
        if layout and layout.header and _has_row_names(layout, rows[layout.start :], separator, sample):
            layout = layout._replace(header=["", *layout.header])
        if layout and layout.width > 1 and _is_plausible(layout, separator):
            layouts[separator] = layout
    if len(layouts) > 1:
        layouts.pop(" ", None)
    if layouts:
        return max(layouts.items(), key=lambda item: item[1].clarity)
    if layout := find_layout(_rows(sample, _NO_SEPARATOR, options), options.wanted):
        return _NO_SEPARATOR, layout
    raise InvalidInputError(
        f"the file holds no rows of numbers; it starts with {sample[:60]!r}. "
        "Expected are a header and one row for each time, with commas, semicolons or tabs between the cells"
    )


def _is_plausible(layout: Layout, separator: str) -> bool:
    if separator == " ":
        return len(layout.header) == layout.width if layout.header else layout.start == 0 and layout.clarity > 0.9
    return layout.header is not None or layout.start == 0 or Kind.TIME in layout.columns  # else decimal commas


def _rows(text: str, separator: str, options: TableOptions | None = None) -> list[list[str]]:
    lines = (line.strip(" \n") + "\n" for line in io.StringIO(text, newline=None))
    rows: list[list[str]] = []
    with suppress(csv.Error):  # a cell of over 128 KB ends the sample
        rows.extend(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), SAMPLE_ROWS))
    if options and separator != " ":
        options.check_size(columns=max(map(len, rows), default=0))
    return rows


def _split(text: str, separator: str, width: int) -> tuple[pd.DataFrame, dict[int, str]]:
    """The rows that have `width` cells, and the text of the others, both by line."""
    ragged = {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = row.text
        return "skip"

    names = [str(index) for index in range(width)]
    try:
        table = arrow_csv.read_csv(
            pa.py_buffer(text.encode()),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=_BLOCK_BYTES),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=set_aside
            ),
            arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid as error:
        _check_quotes(text, separator)
        raise InvalidInputError(f"the text cannot be split into cells: {error}") from None
    cells = pa.table([pc.utf8_trim_whitespace(column) for column in table.columns], names).to_pandas()
    cells.index = np.delete(np.arange(1, len(cells) + len(ragged) + 1), np.fromiter(ragged, np.int64) - 1)
    return cells, ragged


def _check_quotes(text: str, separator: str) -> None:
    """A quote that is never closed would swallow the rows after it."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True)
    last: deque[int] = deque([0], maxlen=1)
    try:
        last.extend(reader.line_num for _ in reader)
    except csv.Error:
        raise InvalidInputError(
            f'line {last[0] + 1} opens a quote (") that is not closed; close or remove it'
        ) from None


def _add_ragged_rows(raw: RawTable, ragged: dict[int, str], layout: Layout) -> None:
    width, separator = raw.cells.shape[1], raw.separator or _NO_SEPARATOR
    padded = {}
    for line, text in ragged.items():
        row = [cell.strip() for row in _rows(text, separator) for cell in row]
        if any(row[width:]) or (text.strip() and not row):
            raw.rejected.append(RowError(line, None, f"the row does not split into the table's {width} columns"))
            continue
        padded[line] = row[:width] + [""] * (width - len(row))
        if 0 < len(row) < layout.width:
            raw.short_lines.append(line)
    if padded:
        rows = pd.DataFrame.from_dict(padded, orient="index", columns=list(raw.cells.columns), dtype="str")
        raw.cells = pd.concat([raw.cells, rows]).sort_index()
    if layout.header and (beyond := raw.cells.iloc[:, len(layout.header) :].ne("").any(axis=1)).any():
        raise InvalidInputError(
            f"line {beyond.idxmax()} has more cells than the header's {len(layout.header)}; "
            "name every column, and put quotes around numbers with a comma"
        )
