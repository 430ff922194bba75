"""What the reader decides, what it reports, and where it asks."""

import gzip
import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cldssm.errors import InvalidInputError
from cldssm_service.tables import TableOptions, read_table


def read(content, **options):
    return read_table(content.encode() if isinstance(content, str) else content, TableOptions(**options))


def csv(times, values=None, header="time,load", sep=","):
    values = range(len(times)) if values is None else values
    return header + "\n" + "".join(f"{time}{sep}{value}\n" for time, value in zip(times, values, strict=True))


def days(count, pattern="%Y-%m-%d", freq="D"):
    return pd.date_range("2024-01-01", periods=count, freq=freq).strftime(pattern)


def last_time(table):
    return str(table.frames[None]["time"].iloc[-1])


@pytest.mark.parametrize(("pattern", "order"), [("%m/%d/%Y %H:%M", "month first"), ("%d/%m/%Y %H:%M", "day first")])
def test_the_order_that_leaves_no_months_out_wins(pattern, order):
    table = read(csv(days(100, pattern, "h")))
    assert (table.time_format, last_time(table)) == (order, "2024-01-05 03:00:00")


def test_one_mistyped_date_does_not_turn_the_order():
    times = list(days(200, "%m/%d/%Y %H:%M", "h"))
    times[50] = "13/01/2024 02:00"
    table = read(csv(times))
    assert (table.time_format, [error.row for error in table.rejected]) == ("month first", [52])


def test_dates_that_read_both_ways_ask_for_the_order():
    content = csv(days(12, "%d/%m/%Y"))
    with pytest.raises(InvalidInputError, match=r"'02/01/2024' on line 3 .* --day-first or --month-first"):
        read(content)
    assert read(content, day_first=True).step == "P1D"
    assert read(content, day_first=False).step == "P1M"


@pytest.mark.parametrize(
    ("times", "step", "last"),
    [
        (days(14, "%Y%m%d"), "P1D", "2024-01-14"),
        (days(14, "%Y-%m", "MS"), "P1M", "2025-02-01"),
        (days(14, "%b-%y", "MS"), "P1M", "2025-02-01"),
        (days(14, "%d/%m/%Y", "MS"), "P1M", "2025-02-01"),
        (["2023 Q3", "2023 Q4", "2024 Q1"], "P3M", "2024-01-01"),
        (["1. März 2024", "2. März 2024"], "P1D", "2024-03-02"),
        (range(2001, 2011), "P1Y", "2010-01-01"),
    ],
)
def test_long_steps(times, step, last):
    table = read(csv(times, header="date,load"))
    assert (table.step, last_time(table)[:10]) == (step, last)


def test_a_clock_column_joins_the_date_unless_it_is_data():
    assert last_time(read("Date;Time;load\n20/03/2004;18.00.00;2,6\n")) == "2004-03-20 18:00:00"
    assert read(csv(days(20), ["07:15,1.5"] * 20, "date,sunrise,load")).time == ["date"]


def test_a_smaller_table_above_the_data_is_a_title():
    above = "Latitude: 45.000\nmonth,year\n" + "".join(f"{month},2018\n" for month in range(1, 13))
    table = read(
        above + csv(days(24, "%Y%m%d:%H%M", "h"), ["1.5,2"] * 24, "time(UTC),T,RH") + "\nT: heat (°C), at 2 m\n"
    )
    assert (table.targets, len(table.frames[None]), table.rejected) == (["T", "RH"], 24, [])
    assert table.warnings == ["line 41: skipped as notes, since there is no time"]


def test_an_unknown_spelling_asks_for_its_pattern():
    content = csv(days(30, "day %j of %Y"))
    with pytest.raises(InvalidInputError, match=r"'day 001 of 2024' .* line 2 .* --time-format"):
        read(content)
    assert last_time(read(content, time_format="day %j of %Y")) == "2024-01-30 00:00:00"


def test_local_times_stay_local_unless_the_header_says_utc():
    assert read(csv(days(3))).frames[None]["time"].dt.tz is None
    assert str(read(csv(days(3), header="time (UTC),load")).frames[None]["time"].dt.tz) == "UTC"


@pytest.mark.parametrize(("sep", "cell"), [(";", "1.234"), (";", "1,234"), (",", '"1,234"')])
def test_numbers_that_read_both_ways_ask_for_the_mark(sep, cell):
    content = csv(days(3), [cell] * 3, f"time{sep}load", sep)
    with pytest.raises(InvalidInputError, match=r"line 2 .* --decimal"):
        read(content)
    assert {read(content, decimal=mark).frames[None]["load"].iloc[0] for mark in ".,"} == {1.234, 1234}


def test_other_columns_settle_the_mark_unless_the_sizes_speak_against_it():
    assert read("a;b\n1.234;2,5\n2.345;3,5\n").frames[None]["a"].tolist() == [1234, 2345]
    with pytest.raises(InvalidInputError, match="--decimal"):
        read("a;b\n" + "1,234;2,5\n987;3,5\n" * 10)


def test_one_column_keeps_its_gaps_and_its_decimal_commas():
    assert_array_equal(read("load\n1,5\n\n2,25\n\n\n").frames[None]["load"], [1.5, np.nan, 2.25])


def test_missing_values():
    cells = ["1,5", "-200", "-200,0", "n/a", "#DIV/0!", "", "ERR", "2"]
    table = read(csv(days(8), cells, "time;load", ";"), missing=["-200", "err"])
    assert_array_equal(table.frames[None]["load"], [1.5, *[np.nan] * 6, 2])


def test_a_likely_code_for_missing_is_pointed_out():
    assert "add --missing -200" in read(csv(days(5), [2.5, -200, 3, -200, 1])).warnings[0]
    assert read(csv(days(5), [-150, -200, 3, -200, 1])).warnings == []


def test_faulty_rows_are_named_by_line_and_the_rest_is_read():
    table = read("Title\ntime,load\n2024-01-01,1\n2024-02-30,2\n2024-01-03,oops\n2024-01-04,4,5\n2024-01-05,5\n")
    assert [(error.row, error.column) for error in table.rejected] == [(4, "time"), (5, "load"), (6, None)]
    assert table.frames[None]["load"].to_dict() == {3: 1, 7: 5}


def test_a_stray_unit_and_a_torn_date_are_faults_and_a_repeated_header_is_not():
    table = read(csv([*days(4), "time", "2024-01-09", "2024-01"], [1, "5k", 3, 4, "load", 5, 6]))
    assert [(error.row, error.column) for error in table.rejected] == [(3, "load"), (8, "time")]


def test_without_times_a_faulty_row_keeps_its_place():
    assert_array_equal(read("a,b\n1,2\n3,x\n5,6\nTotal,8\n").frames[None]["a"], [1, np.nan, 5])


def test_a_correction_in_the_last_row_is_no_total():
    assert len(read(csv([*days(6), "2024-01-03"])).frames[None]) == 7


def test_names_match_whatever_their_spacing_and_case():
    table = read("time,Zone 2  Power,Heat,note\n2024-01-01,1,2,a\n", targets=["zone 2 power"], controls=["Heat"])
    assert (table.targets, table.controls, table.ignored) == (["Zone 2 Power"], ["Heat"], ["note"])


def long_table(column, labels, freq="h"):
    frames = [
        pd.DataFrame({column: label, "ds": days(30, "%F %T", freq), "y": at + 0.5}) for at, label in enumerate(labels)
    ]
    return pd.concat(frames).to_csv(index=False)


def test_a_long_table_gives_a_frame_for_each_series():
    for table in (read(long_table("unique_id", "ab")), read(long_table("Probe", "ab"), series="probe")):
        assert {name: frame["y"].tolist() for name, frame in table.frames.items()} == {"a": [0.5] * 30, "b": [1.5] * 30}


def test_a_text_column_that_is_only_a_remark_is_no_series():
    frame = pd.DataFrame({"time": days(40), "weather": ["sun", "rain"] * 20, "load": 1.5})
    assert read(frame.to_csv(index=False)).ignored == ["weather"]


IRREGULAR = pd.to_datetime(1.7e9 + np.random.default_rng(0).exponential(9, 60).cumsum(), unit="s", utc=True)
STACKED = pd.DataFrame({"what": ["a"] * 30 + ["b"] * 30, "time": [*IRREGULAR[::2], *IRREGULAR[1::2]], "y": 1})


def test_irregular_times_need_a_step_and_jitter_does_not():
    assert read(csv(IRREGULAR), step="PT1M").step == "PT1M"
    assert read(csv(1_700_000_000 + 60 * np.arange(50) + np.random.default_rng(0).integers(-1, 2, 50))).step == "PT1M"


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (csv(IRREGULAR), {}, "irregular.* --step"),
        (long_table("Probe", "ab"), {"step": "PT1H"}, "--series 'Probe'"),
        (long_table("shop", [1, 2, 3]), {}, "--series 'shop'"),
        (STACKED.to_csv(index=False), {"step": "PT1M"}, "--series 'what'"),
        ("sensor,y\n" + "a,1\nb,2\n" * 5, {}, "--series 'sensor'"),
        (csv(days(96, freq="h"), np.arange(96) + 0.5), {}, "share 4 times"),
        (csv(days(3), ["900 W", "1.2 kW", "800 W"]), {}, "mixes units"),
        (csv(days(30), ["1,5"] * 30), {}, "line 2 has more cells than the header"),
        (csv(days(4), ["1", '"2', "3", "4"]), {}, "line 3 opens a quote"),
        (csv(days(3)), {"targets": ["laod"]}, "did you mean 'load'"),
        (csv(days(3)), {"targets": ["load"], "controls": ["load"]}, "two roles"),
        (csv(days(30, "%m/%d/%Y")), {"day_first": True}, "'01/13/2024' .* with the day first"),
        (csv(days(9), "abcdefghi"), {}, "no column of numbers"),
        (bytes(range(256)), {}, "not text"),
        ("", {}, "empty"),
        ("time,load\n", {}, "no rows of numbers"),
        ('{"a": 1}\n{"a": \n', {}, "line 2 is not JSON"),
        ('{"a": ' + "[" * 100_000, {}, "recursion limit"),
        (b"\xd0\xcf\x11\xe0", {}, "save it as .xlsx"),
        (b"PK\x03\x04 broken", {}, "not a readable .xlsx"),
        (b"PAR1 broken", {}, "Parquet file is damaged"),
        (b"\x1f\x8b broken", {}, "not valid gzip"),
        (csv(days(30)), {"max_rows": 10}, "over 10 rows"),
        ("unique_id,y\n" + "".join(f"s{n},1\n" for n in range(10_001)), {}, "over 10,000 series"),
        ("1," * 5000, {}, "over 2,000 columns"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_refusal_names_its_cause(content, options, cause):
    with pytest.raises(InvalidInputError, match=cause):
        read(content, **options)


def parquet(column):
    file = io.BytesIO()
    pq.write_table(pa.table({"load": column}), file, compression="zstd", store_schema=False)
    return file.getvalue()


def padded_zip():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2_000_000)
    return file.getvalue()


def far_corner():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"], book.active.cell(1_000_000, 1000).value = 1, 2
    book.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "build",
    [
        lambda: gzip.compress(b"1\n" * 1_000_000),
        lambda: parquet(np.zeros(1_000_000)),
        lambda: parquet(pa.DictionaryArray.from_arrays(np.zeros(10_000, np.int32), ["x" * 100_000])),
        lambda: "".join(f'{{"c{row}": 1}}\n' for row in range(1000)).encode(),
        padded_zip,
        far_corner,
    ],
)
def test_a_small_file_that_unpacks_past_the_limit_is_refused(build):
    content = build()
    assert len(content) < 500_000
    with pytest.raises(InvalidInputError, match="unpacks to over 1,000,000 bytes"):
        read(content, max_bytes=1_000_000)


CELLS = ["", " ", "time", "date", "year", "unique_id", "1", "1.5", "1,234", "inf", "1e999", "x", '"', "2024", "12:30"]
CELLS += ["2024-01-01", "2024-01-02T00:00Z", "01/02/03", "Total", "5 kW", "\x00", "#", "9" * 30, "true"]


@settings(max_examples=150, deadline=None)
@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=6), st.sampled_from(",;\t "))
def test_any_text_is_read_or_refused(rows, separator):
    try:
        table = read("\n".join(map(separator.join, rows)))
    except InvalidInputError as error:
        assert len(str(error)) > 10
    else:
        assert all(len(frame) and (frame[table.targets].dtypes == "float64").all() for frame in table.frames.values())
