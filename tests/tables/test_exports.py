"""Look-alikes of what meters, loggers, R and spreadsheets export."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from cldssm.errors import InvalidInputError
from cldssm.settings import Settings
from cldssm_service.tables import TableFile, TableOptions, read_table

TIMES = pd.date_range("2025-10-19", periods=48, freq="h", unit="us")
LOAD = (np.arange(48) % 7 + 0.25).tolist()
HEAT = (np.arange(48) % 5 + 10.5).tolist()
ROWS = [f"{time},{load},{heat}" for time, load, heat in zip(TIMES, LOAD, HEAT, strict=True)]


def read(lines, known=None, **options):
    return read_table(lines if isinstance(lines, bytes) else "\n".join(lines).encode(), TableOptions(**options), known)


def assert_whole(table, targets=("load", "heat")):
    frame = table.frames[None]
    assert (table.targets, table.rejected) == (list(targets), [])
    assert (frame["time"].tolist(), frame[targets[0]].tolist()) == (TIMES.tolist(), LOAD)


def blocks(kind, day, values, until=" to %Y-%m-%d %H:%M"):
    hours = zip(TIMES[24 * day :][:24], values[24 * day :], strict=False)
    rows = [f'"{time:%Y-%m-%d %H:%M}{time + pd.Timedelta("1h"):{until}}","{value}"' for time, value in hours]
    return ["", f"Data for period starting: {TIMES[24 * day]} for 24 hours", f"Energy {kind} time period,load", *rows]


@pytest.mark.parametrize(
    "until", [" to %F %H:%M", "\u00a0to\u00a0%F %T", " - %H:%M", "-%H:%M", "/%FT%H:%M", " – %H:%M"]
)
def test_intervals_in_blocks_under_titles_are_one_series(until):
    lines = ["Energy usage information", *blocks("used", 0, LOAD, until), *blocks("used", 1, LOAD, until)]
    assert_whole(read(lines), ["load"])


@pytest.mark.parametrize("options", [{}, {"step": "PT1H"}])
def test_blocks_that_repeat_the_times_are_refused(options):
    lines = [*blocks("used", 0, LOAD), *blocks("fed in", 0, HEAT), *blocks("used", 1, LOAD)]
    with pytest.raises(InvalidInputError, match="block from line 31 repeats the times of the one from line 4"):
        read(lines, **options)


def test_joined_files_may_overlap_but_not_change_their_columns():
    assert len(read(["time,load,heat", *ROWS[:30], "time,load,heat", *ROWS[10:]]).frames[None]) == 68
    with pytest.raises(InvalidInputError, match="line 32 begins another table, with 'heat' in the place of 'load'"):
        read(["time,load,heat", *ROWS[:30], "time,heat,load", *ROWS[30:]])


def test_blocks_without_times_are_refused():
    with pytest.raises(InvalidInputError, match="line 6 repeats the header"):
        read(["Run A", "a,b", "1,2", "2,3", "Run B", "a,b", "4,1", "5,2"])


def workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


KEYS = [["Customer", "A. N. Other"], ["Meter", 4711], ["From", TIMES[0]], ["To", TIMES[-1]], ["Unit", "kWh"]]


@pytest.mark.parametrize("above", [KEYS, [*KEYS, []], KEYS[:4], KEYS[::-1], [pair[::-1] for pair in KEYS]], ids=len)
@pytest.mark.parametrize(
    "columns",
    [
        {"Start": TIMES, "kWh": LOAD},
        {"Site": ["north"] * 48, "Reading taken": TIMES, "load": LOAD},
        {"Meter": [4711] * 48, "Von": TIMES, "Bis": TIMES + pd.Timedelta("1h"), "load": LOAD},
    ],
    ids=len,
)
def test_keys_and_values_above_the_header_of_a_workbook(above, columns):
    assert_whole(read(workbook([*above, list(columns), *zip(*columns.values(), strict=True)])), list(columns)[-1:])


@pytest.mark.parametrize(
    "above",
    [
        ["latitude,longitude,timezone", "52.5,13.4,GMT", ""],
        ["latitude,longitude,elevation", "52.5,13.4,38"],
        ["Date,Station,Operator", "2025-11-01,North,City"],
        ["Start,Interval,Rows", "2025-10-19,60,48"],
        ["Source,Place,Time zone", "Roof,Berlin,local"],
    ],
    ids=lambda above: above[1],
)
def test_a_table_of_metadata_above_the_header(above):
    assert_whole(read([*above, "time,load (kW),heat (°C)", *ROWS]), ["load (kW)", "heat (°C)"])


def test_metadata_above_a_time_in_parts():
    rows = [f"2025,10,{time.day},{time.hour},{load}" for time, load in zip(TIMES, LOAD, strict=True)]
    assert_whole(
        read(["Source,Id,Latitude,Time Zone,Height", "Sat,17,52.5,1,38", "YEAR,MO,DY,HR,load", *rows]), ["load"]
    )


@pytest.mark.parametrize(
    "header",
    [
        [",Inverter 3,Inverter 3", ",load,heat", "TimeStamp,Analog,Analog", "yyyy-MM-dd HH:mm,kW,°C"],
        [",2100123,2100123", "Time,load,heat", ",Analog,Analog", ",kW,kWh"],
        [",Inverter 3,Inverter 3", ",2100,2100", ",load,heat", ",Counter,Analog", "dd.MM.yyyy HH:mm,kWh,kW"],
        ["LOG5,Roof,1234", "TIMESTAMP,load,heat", "TS,kW,degC", ",Avg,Smp"],
    ],
    ids=lambda header: header[0],
)
def test_of_several_header_lines_the_one_whose_cells_differ_has_the_names(header):
    assert_whole(read([*header, *ROWS]))


def test_of_several_header_lines_the_one_with_the_target_has_the_names():
    lines = [",Left,Right", ",load,heat", "TimeStamp,Analog,Counter", ",kW,kWh", *ROWS]
    assert_whole(read(lines, targets=["Load"], time=["TimeStamp"]), ["load"])


@pytest.mark.parametrize(
    "lines",
    [
        ['"time","load","heat"', *(f'"{number}",{row}' for number, row in enumerate(ROWS, 1))],
        ["time;load;heat", *(f"{number};{row.replace(',', ';')}" for number, row in enumerate(ROWS, 1))],
        ["load,heat", *ROWS],
        ["time,load,heat,snow", *(f"{number},{row},NA" for number, row in enumerate(ROWS))],
        ['"when" "load" "heat"', *(f'"{n + 1}" "{TIMES[n]}" {LOAD[n]} {HEAT[n]}' for n in range(48))],
        ['"time,load,heat"', *(f'"{row}"' for row in ROWS)],
        ['"time,""load"",""heat""";;', *(f'"{row}";;\r' for row in ROWS)],
        ["time;load;heat", *(f'"{row.replace(",", ";").replace(".", ",")}"' for row in ROWS)],
        workbook([["time,load,heat"], *([row] for row in ROWS)]),
    ],
    ids=range(9),
)
def test_row_names_and_lines_that_are_quoted_whole(lines):
    assert_whole(read(lines))


def test_what_only_resembles_them():
    assert read(['"load"', '"1,5"', '"2,25"']).frames[None]["load"].tolist() == [1.5, 2.25]
    with pytest.raises(InvalidInputError, match="more cells than the header"):
        read(["when,load", *(f"{time},{number},5" for number, time in enumerate(TIMES))])


CONSTANTS = ["time,load,heat,snow,station,rain", *(f"{row},-999.0,10384,0" for row in ROWS)]


@pytest.mark.parametrize("options", [{}, {"missing": ["-999"]}])
@pytest.mark.parametrize("rows", [3, 48])
def test_constant_columns_are_left_out_with_a_note(options, rows):
    table = read(CONSTANTS[: rows + 1], **options)
    assert (table.targets, table.ignored) == (["load", "heat", "rain"], ["snow", "station"])
    assert table.warnings[0].startswith("'snow', 'station': left out")


def test_a_constant_column_stays_if_it_is_named_or_known_or_alone():
    assert read(CONSTANTS, targets=["station"]).targets == ["station"]
    assert read(CONSTANTS, Settings(targets=["load", "station"])).targets == ["load", "station"]
    assert read(["time,load", *(f"{time},5" for time in TIMES)]).targets == ["load"]


def test_a_number_that_is_constant_in_each_series_is_left_out():
    rows = [f"{name},{code},{row}" for name, code in (("a", 17), ("b", 18)) for row in ROWS]
    assert read(["unique_id,zip,time,load,heat", *rows]).targets == ["load", "heat"]


QUARTERS = pd.date_range("2025-01-01", periods=97, freq="15min").strftime("%H:%M")


@pytest.mark.parametrize(
    ("first", "names", "part"),
    [
        ("Date", QUARTERS[:96], "time of the day"),
        ("", QUARTERS[:96], "time of the day"),
        ("Date", QUARTERS[:96] + "-" + QUARTERS[1:], "time of the day"),
        ("Date", [f"H{hour}" for hour in range(1, 25)], "time of the day"),
        ("", [str(hour) for hour in range(24)], "time of the day"),
        ("Date", "kWh " + QUARTERS[:96], "time of the day"),
        ("Product", [str(year) for year in range(2000, 2020)], "date"),
        ("Date", [str(half) for half in range(1, 49)], "time of the day"),
        ("Product", pd.date_range("2025-01-01", periods=30).strftime("%F"), "date"),
    ],
    ids=range(9),
)
def test_times_along_the_columns_are_named_as_the_layout(first, names, part):
    labels = [f"item {chr(97 + day)}" if first == "Product" else f"2025-01-{day + 1:02}" for day in range(14)]
    lines = [",".join([first, *names]), *(label + f",{day}.5" * len(names) for day, label in enumerate(labels))]
    with pytest.raises(InvalidInputError, match=f"a column for each {part}"):
        read(lines)
    assert read(lines, targets=[names[3]]).targets == [names[3]]


def test_a_counter_is_a_target():
    table = read(["time,load,heat", *ROWS], targets=["load"], counters=["Heat"])
    assert (table.targets, table.counters) == (["load", "heat"], ["heat"])


def test_a_known_stream_gives_the_roles_to_all_series_and_left_out_text_rejects_nothing():
    rows = [
        f"{name},{row},{'faulty' if number % 9 == 0 else number}" for name in "ab" for number, row in enumerate(ROWS)
    ]
    file = TableFile("\n".join(["unique_id,time,load,heat,flow", *rows]).encode(), TableOptions())
    assert file.series_names == ["a", "b"]
    table = file.read(Settings(targets=["load"], controls=["heat"]))
    assert (table.targets, table.controls, table.ignored, table.rejected) == (["load"], ["heat"], ["flow"], [])
    assert [len(frame) for frame in table.frames.values()] == [48, 48]


def test_a_left_out_column_is_never_parsed():
    rows = [f"{row},{number} {'kW' if number % 2 else 'W'}" for number, row in enumerate([*ROWS, ROWS[7]])]
    assert read(["time,load,heat,peak", *rows], targets=["load"]).rejected == []


def test_a_renamed_target_is_refused_and_controls_alone_are_read():
    known = Settings(targets=["power"], controls=["heat"])
    with pytest.raises(InvalidInputError, match="the stream forecasts 'power', but the file has 'load'"):
        read(["time,load,heat", *ROWS], known)
    assert read(["time,heat", *(f"{time},5" for time in TIMES)], known).controls == ["heat"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("name", ["Preis €", "°C", "€", "µg/m³", "Größe"])
def test_names_survive_each_encoding(encoding, name):
    assert read(f"{name}\n1.5\n".encode(encoding)).targets == [name]


def test_a_named_encoding_is_the_only_one_tried():
    assert read("Výkon č\n1\n".encode("cp1250"), encoding="cp1250").targets == ["Výkon č"]
    with pytest.raises(InvalidInputError, match="not utf-8 text"):
        read("Größe\n1\n".encode("cp1252"), encoding="utf-8")
