import math

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from cldssm.errors import InvalidInputError
from cldssm.rows.intake import infer_columns, read_rows

NAN = math.nan


def read(data, columns=("load", "heat")):
    return read_rows(data, list(columns), "UTC")


@pytest.mark.parametrize("shape", [list, pd.DataFrame])
def test_null_absent_and_nan_are_missing(shape):
    batch = read(shape([{"load": None, "heat": 1}, {"heat": NAN}, {"load": "NaN", "heat": pd.NA}, {"load": ""}]))
    assert_array_equal(batch.values, [[NAN, 1], [NAN, NAN], [NAN, NAN], [NAN, NAN]])
    assert (batch.times, batch.errors, batch.warnings) == (None, [], [])


def test_booleans_and_numbers_as_text():
    assert read([True, False, "12.5", " 3 ", "TRUE"], ["load"]).values.ravel().tolist() == [1, 0, 12.5, 3, 1]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        (math.inf, "infinite"),
        ("-Infinity", "infinite"),
        ("1e400", "infinite"),
        (10**400, "infinite"),
        (-1e101, "too large"),
        ("broken", "'broken' is not a number"),
        ("1,5", "not a number"),
        ([1], "not a number"),
        ({"a": 1}, "not a number"),
    ],
)
@pytest.mark.parametrize("shape", [list, lambda rows: pd.DataFrame(rows, dtype=object)])
def test_a_bad_value_rejects_only_its_row(cell, cause, shape):
    batch = read(shape([{"load": 1}, {"load": 2, "heat": cell}, {"load": 3}]))
    assert batch.values[:, 0].tolist() == [1, 3]
    assert batch.positions.tolist() == [0, 2]
    [error] = batch.errors
    assert (error.row, error.column) == (1, "heat")
    assert cause in error.cause


@pytest.mark.parametrize("shape", [list, pd.DataFrame])
def test_a_misspelt_column_is_never_dropped_silently(shape):
    batch = read(shape([{"laod": 1, "heat": 2}, {"laod": 1}, {}]))
    assert batch.positions.tolist() == [0, 2]
    assert [(error.row, error.column) for error in batch.errors] == [(1, "laod")]
    for message in (batch.warnings[0], batch.errors[0].cause):
        assert "'laod' (did you mean 'load'?)" in message
        assert "'load', 'heat'" in message


def test_messages_stay_short_whatever_is_sent():
    batch = read([{"load": 1, f"{'x' * 5000}{i}": 1} for i in range(500)] + [{"load": "y" * 5000}])
    assert sum(map(len, batch.warnings)) + len(batch.errors[0].cause) < 3000


@pytest.mark.parametrize("shape", [list, np.array, iter])
def test_lists_are_read_by_position(shape):
    assert read(shape([[1, 2], [3, 4]])).values.tolist() == [[1, 2], [3, 4]]
    assert read(shape([[1, 2]]), ["x1", "x0"]).values.tolist() == [[2, 1]]
    assert "3 values for 'load', 'heat'" in read(shape([[1, 2, 3]])).errors[0].cause


def test_a_series_needs_no_name():
    assert read(pd.Series([1.0, 2.0]), ["load"]).values.tolist() == [[1], [2]]


@pytest.mark.parametrize("data", [[], pd.DataFrame(), np.empty((0, 2))])
def test_no_rows(data):
    assert read(data).values.shape == (0, 2)


@pytest.mark.parametrize("data", [None, 3, "1,2", pd.DataFrame([[1, 2]], columns=["a", "a"])])
def test_what_is_no_table_is_refused(data):
    with pytest.raises(InvalidInputError):
        read(data)


@pytest.mark.parametrize(
    ("data", "controls", "targets"),
    [
        ([1.5, None], [], ["value"]),
        (np.ones(3), [], ["value"]),
        ([[1, 2], [3, 4]], ["x0"], ["x1"]),
        ([{"ts": 5, "host": "a", "load": "2", "new": None}, {"on": True, "heat": 1}], ["heat"], ["load", "new", "on"]),
        (pd.DataFrame({"when": pd.to_datetime(["2024-01-01"]), "host": ["a"], "load": [1]}), [], ["load"]),
        (pd.Series([1], name="load"), [], ["load"]),
    ],
)
def test_columns_of_a_first_batch(data, controls, targets):
    assert infer_columns(data, controls) == (targets, controls)


@pytest.mark.parametrize(
    ("data", "controls", "cause"),
    [
        ([], [], "no numeric column"),
        ([{"time": 1, "host": "a"}], [], "no numeric column"),
        ([{"load": 1, "heat": 2}], ["haet"], "'haet' is in none of the rows"),
        ([[0] * 257], [], "up to 256"),
    ],
)
def test_a_first_batch_that_gives_no_stream(data, controls, cause):
    with pytest.raises(InvalidInputError, match=cause):
        infer_columns(data, controls)


@pytest.mark.parametrize("shape", [list, pd.DataFrame])
@pytest.mark.parametrize(
    ("column", "labels", "days"),
    [("unique_id", "ab", [1, 2]), ("unique_id", [1, 2], [1]), ("shop", "ab", [1, 2, 3]), ("shop", [7, 8], [1, 2, 3])],
)
def test_rows_of_several_series_are_refused(column, labels, days, shape):
    rows = [{column: label, "ds": f"2024-01-0{day}", "load": day} for label in labels for day in days]
    with pytest.raises(InvalidInputError, match=f"column '{column}' divides the rows"):
        read(shape(rows))
    assert len(read(shape(rows[: len(days)])).values) == len(days)


def test_a_remark_beside_a_correction_is_no_series():
    rows = [{"time": f"2024-01-0{day}", "load": 1, "sky": "ab"[day % 2]} for day in (1, 2, 3, 4, 2, 3)]
    assert len(read(rows).values) == 6


@pytest.mark.parametrize("shape", [list, pd.DataFrame])
def test_a_renamed_target_rejects_its_rows_though_their_controls_are_known(shape):
    batch = read_rows(shape([{"power": 1, "heat": 2}, {"heat": 3, "note": "x"}]), ["load", "heat"], "UTC", targets=1)
    assert ([error[:2] for error in batch.errors], batch.positions.tolist()) == ([(0, "power")], [1])


def test_words_are_read_as_in_a_file_but_make_no_target():
    assert_array_equal(read(["n/a", "on", "No"], ["load"]).values.ravel(), [NAN, 1, 0])
    assert infer_columns([{"load": 1, "country": "NO", "state": "unknown"}]) == (["load"], [])
