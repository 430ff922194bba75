from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from cldssm.rows.intake import read_rows
from cldssm_service.tables import TableOptions, read_table

NOON = 1_709_294_400  # 2024-03-01T12:00:00Z
BERLIN = "Europe/Berlin"
SHAPES = pytest.mark.parametrize("shape", [list, pd.DataFrame])


def read(times, zone="UTC", latest=None, shape=list):
    return read_rows(shape([{"time": time, "load": 1} for time in times]), ["load"], zone, latest)


def around(day, step):
    """True instants across a change of the clocks, and what a Berlin clock showed at each."""
    instants = pd.date_range(day, periods=pd.Timedelta("3D") // pd.Timedelta(step), freq=step, tz="UTC", unit="us")
    return instants.asi8.tolist(), instants.tz_convert(BERLIN).strftime("%Y-%m-%dT%H:%M:%S").tolist()


@SHAPES
@pytest.mark.parametrize(
    "time",
    [
        "2024-03-01T12:00:00Z",
        "2024-03-01t12:00:00z",
        "2024-03-01T07:00:00-05:00",
        "2024-03-01 13:00",
        " 2024-03-01T13:00:00.000000000 ",
        "20240301T130000",
        NOON,
        float(NOON),
        str(NOON),
        NOON * 10**3,
        str(NOON * 10**3),
        NOON * 10**6,
        NOON * 10**9,
        datetime(2024, 3, 1, 13),
        datetime(2024, 3, 1, 12, tzinfo=UTC),
        pd.Timestamp("2024-03-01 21:00", tz="Asia/Tokyo"),
        np.datetime64("2024-03-01T13:00:00.000000000"),
    ],
    ids=repr,
)
def test_spellings_of_one_instant(time, shape):
    assert read([time], BERLIN, shape=shape).times.tolist() == [NOON * 10**6]


@pytest.mark.parametrize("time", ["2024-03-01", "20240301", "2024-03", date(2024, 3, 1)])
def test_dates(time):
    assert read([time]).times.tolist() == [(NOON - 12 * 3600) * 10**6]


def test_milliseconds_as_text_are_no_compact_date():
    assert read(["1701011200000"]).times.tolist() == [1_701_011_200_000_000]


@pytest.mark.parametrize("name", ["timestamp", "ts", "ds", "date", "DateTime"])
def test_aliases(name):
    batch = read_rows([{name: NOON, "load": 1}, {"time": NOON + 1}], ["load"], "UTC")
    assert (batch.times.tolist(), batch.warnings) == ([NOON * 10**6, (NOON + 1) * 10**6], [])


@SHAPES
def test_a_second_time_column_is_named(shape):
    batch = read_rows(shape([{"date": "2024-03-01", "datetime": NOON, "load": 1}]), ["load"], "UTC")
    assert batch.times.tolist() == [NOON * 10**6]
    assert "'date'" in batch.warnings[0]


@pytest.mark.parametrize(
    "index", [pd.date_range("2024-03", periods=2, freq="MS"), pd.period_range("2024-03", "2024-04", freq="M")]
)
def test_an_index_gives_the_times(index):
    times = read_rows(pd.Series([1, 2], index), ["load"], "UTC").times
    assert times.astype("M8[us]").tolist() == [datetime(2024, 3, 1), datetime(2024, 4, 1)]


@SHAPES
@pytest.mark.parametrize("time", ["01/02/2024", "2024-13-01", "0001-01-01", 9e10, 1e300, np.inf, True, [1], None, ""])
def test_a_bad_time_rejects_only_its_row(time, shape):
    batch = read([NOON, time, NOON + 1], BERLIN, shape=shape)
    assert batch.positions.tolist() == [0, 2]
    assert [(error.row, error.column) for error in batch.errors] == [(1, "time")]


@SHAPES
@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ([2000, 2001], ["2000-01-01", "2001-01-01"]),
        (["2000", "2001"], ["2000-01-01", "2001-01-01"]),
        ([2000.0, 2001.0], ["2000-01-01", "2001-01-01"]),
        ([202401, 202402], ["2024-01-01", "2024-02-01"]),
        ([19790101, 19790102], ["1979-01-01", "1979-01-02"]),
        ([45352, 45352.5], ["2024-03-01", "2024-03-01T12"]),
        ([0, 2000], ["1970-01-01", "1970-01-01T00:33:20"]),
        (["2020-W53", "2021-W01-2"], ["2020-12-28", "2021-01-05"]),
        (["2024 Q1", "2024 Q2"], ["2024-01-01", "2024-04-01"]),
        (["2024-03-01", NOON], ["2024-03-01", "2024-03-01T12"]),
    ],
    ids=str,
)
def test_records_frames_and_files_read_a_time_alike(times, expected, shape):
    expected = np.array(expected, "M8[us]").astype(np.int64).tolist()
    assert read(times, shape=shape).times.tolist() == expected
    table = read_table(f"time,load\n{times[0]},1\n{times[1]},2\n".encode(), TableOptions())
    assert table.frames[None]["time"].astype(np.int64).tolist() == expected


@pytest.mark.parametrize("zone", ["UTC", "America/New_York"])
def test_a_stream_keeps_its_reading_of_numbers_row_by_row(zone):
    def one_by_one(numbers):
        times = []
        for number in numbers:
            times += read([number], zone, times[-1] if times else None).times.tolist()
        return times

    for seconds in ([1500, 1600, 2000, 2300], [19_000, 21_000], [1_901_011_159, 1_901_011_200]):
        assert one_by_one(seconds) == [second * 10**6 for second in seconds]
    assert one_by_one(range(1968, 1973)) == [
        pd.Timestamp(str(year), tz=zone).value // 1000 for year in range(1968, 1973)
    ]


@pytest.mark.parametrize("day", ["2024-03-30", "2024-10-26"])
@pytest.mark.parametrize("step", ["10min", "30min", "1h"])
@pytest.mark.parametrize("size", [1, 2, 5, 6, 7, 1000])
def test_local_times_survive_daylight_saving_in_any_batches(day, step, size):
    instants, local = around(day, step)
    times = []
    for start in range(0, len(local), size):
        times += read(local[start : start + size], BERLIN, times[-1] if times else None).times.tolist()
    assert times == instants


@SHAPES
@pytest.mark.parametrize("step", ["10min", "1h"])
def test_newest_first_and_sent_again(step, shape):
    instants, local = around("2024-10-26", step)
    assert read(local[::-1], BERLIN, shape=shape).times.tolist() == instants[::-1]
    assert read(local, BERLIN, instants[-1], shape).times.tolist() == instants


def test_a_retry_within_the_repeated_hour_stays_in_its_pass():
    for rows in (["2024-10-27T02:20"], ["2024-10-27T02:00", "2024-10-27T02:10"]):
        first = read(rows, BERLIN).times.tolist()
        assert read(rows, BERLIN, first[-1]).times.tolist() == first


def test_a_repeated_hour_without_order_asks_for_the_offset():
    instants, local = around("2024-10-26", "10min")
    shuffled = read(np.random.default_rng(0).permutation(local).tolist(), BERLIN)
    assert len(shuffled.errors) == 12
    assert "offset" in shuffled.errors[0].cause
    assert "offset" in read(["2024-10-27T02:30"], BERLIN, instants[-1]).errors[0].cause


def test_a_skipped_hour_loses_no_row():
    batch = read([f"2024-03-31T0{hour}:30" for hour in (1, 2, 3, 4)], BERLIN)
    assert len(set(batch.times.tolist())) == 4
    assert "skipped 2024-03-31 02:30" in batch.warnings[0]


def test_rows_sorted_by_their_local_time_keep_both_passes():
    local, instants = zip(*sorted(zip(*reversed(around("2024-10-26", "10min")), strict=True)), strict=True)
    assert read(local, BERLIN).times.tolist() == list(instants)
