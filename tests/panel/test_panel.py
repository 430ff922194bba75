import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

from cldssm import ConflictError, Forecaster, InvalidInputError, Panel, StateFormatError
from cldssm.backtest import DECILES

SETTINGS = {"controls": ["price"], "horizon": 7, "training": {"steps": 1}}


def sales(days=90, names=("tea", "milk", "rice")):
    """A long frame in time order, so the series are interleaved."""
    random = np.random.default_rng(0)
    frame = pd.MultiIndex.from_product([pd.date_range("2024-01-01", periods=days), names], names=["ds", "unique_id"])
    frame = frame.to_frame(index=False).assign(price=random.uniform(1, 2, len(frame)))
    size = 10.0 ** (1 + np.arange(len(frame)) % len(names))
    return frame.assign(
        y=size * (5 - frame["price"] + frame["ds"].dt.day_of_week / 3 + random.normal(0, 0.1, len(frame)))
    )


def alone(frame, name):
    return frame[frame["unique_id"] == name].drop(columns="unique_id")


@pytest.fixture
def panel():
    panel = Panel(**SETTINGS)
    panel.observe(sales())
    return panel


def test_each_series_is_forecast_as_by_a_forecaster_of_its_own():
    past, future = sales(307)[:900], sales(307)[900:]
    panel = Panel(**SETTINGS)
    receipts = panel.observe(past)
    assert receipts[["unique_id", "accepted"]].to_numpy().tolist() == [["tea", 300], ["milk", 300], ["rice", 300]]
    assert receipts["tasks"].tolist() == [1, 1, 1]
    assert panel.consolidate()["rows"].gt(0).all()
    forecaster = Forecaster(targets=["y"], **SETTINGS)
    forecaster.observe(alone(past, "milk"), learn=True)
    forecaster.consolidate()
    expected = forecaster.forecast(controls=alone(future, "milk"))
    joined = future.merge(panel.forecast(controls=future), on=["unique_id", "ds"], validate="one_to_one")
    assert len(joined) == 21
    assert_array_equal(alone(joined, "milk")[["q0.1", "q0.5", "q0.9"]], expected.quantiles[:, 0])


def test_a_forecaster_that_was_sent_to_a_worker_goes_on_alike(panel):
    panel.consolidate()
    here, there = panel["tea"], pickle.loads(pickle.dumps(panel["tea"]))
    for forecaster in (here, there):
        forecaster.observe(alone(sales(120), "tea")[90:])
        forecaster.consolidate()
    assert_array_equal(here.forecast().quantiles, there.forecast().quantiles)


@pytest.mark.parametrize(
    ("times", "following"),
    [
        (pd.date_range("2024-10-01", periods=27), pd.Timestamp("2024-10-28")),
        (pd.date_range("2024-10-01", periods=27).strftime("%Y-%m-%d"), pd.Timestamp("2024-10-28")),
        (pd.date_range("2024-10-01", periods=27, tz="Europe/Berlin"), pd.Timestamp("2024-10-28", tz="Europe/Berlin")),
        (range(1, 28), 28),
        (range(1997, 2024), 2024),
    ],
)
def test_times_and_names_come_back_as_they_went_in(times, following, tmp_path):
    panel = Panel(series="shop", targets=["units"], timezone="Europe/Berlin")
    panel.observe(pd.DataFrame({"shop": 7, "Date": times, "units": np.arange(27.0)}).set_index(["shop", "Date"]))
    panel.save(tmp_path / "shops")
    assert Panel.load(tmp_path / "shops").forecast(1).iloc[0, :3].to_dict() == {
        "shop": 7,
        "Date": following,
        "target": "units",
    }


def test_a_loaded_panel_goes_on_alike(panel, tmp_path):
    panel.save(tmp_path / "sales")
    loaded = Panel.load(tmp_path / "sales")
    for one in (panel, loaded):
        one.observe(sales(100, ("tea", "salt"))[180:])
    assert list(loaded) == ["tea", "milk", "rice", "salt"]
    assert_frame_equal(loaded.forecast(), panel.forecast(), check_exact=True)
    panel["tea"].save(tmp_path / "tea")
    with pytest.raises(StateFormatError, match="single series"):
        Panel.load(tmp_path / "tea")


def test_a_new_series_starts_from_its_sibling_and_moves_to_its_own_level(panel, tmp_path):
    panel.add("mate", like="tea")
    panel.save(tmp_path / "sales")
    panel = Panel.load(tmp_path / "sales")
    before = panel.forecast()
    assert alone(before, "mate")["ds"].tolist() == alone(before, "tea")["ds"].tolist()
    assert_allclose(alone(before, "mate")["mean"], alone(before, "tea")["mean"], rtol=0.05)
    later = alone(sales(105), "milk")[90:].assign(unique_id="mate")  # ten times as high
    assert panel.observe(later[:8])["accepted"].tolist() == [8]
    assert_allclose(panel.forecast(only=["mate"], controls=later[8:])["mean"], later["y"][8:], rtol=0.15)


def test_a_question_is_put_to_each_series(panel):
    totals = panel.forecast("P1W", aggregate="sum", only=["rice", "tea"])
    assert totals["unique_id"].tolist() == ["rice", "tea"]
    assert_allclose(totals["mean"], panel.forecast().groupby("unique_id")["mean"].sum()[["rice", "tea"]], rtol=1e-5)


def test_the_frame_holds_all_that_each_series_answers():
    panel = Panel(targets=["y", "price"])
    panel.observe(sales()[:-4])
    question = {"horizon": "P1M", "aggregate": "sum", "every": "P1W", "samples": 2, "above": 9, "explain": True}
    frame = panel.forecast(**question)
    for name, forecaster in panel.items():
        own = forecaster.forecast(**question).to_pandas().rename(columns={"time": "ds"})
        assert_frame_equal(
            alone(frame, name)[list(own)].reset_index(drop=True), own.assign(ds=own["ds"].dt.tz_localize(None))
        )


def test_each_series_passes_through_a_repeated_hour_by_itself():
    hours = pd.date_range("2024-10-26 12:00", "2024-10-27 02:00", freq="h")
    panel = Panel(timezone="Europe/Berlin")
    panel.observe(
        pd.concat(
            [
                pd.DataFrame({"unique_id": "a", "ds": hours, "y": 1.0}),
                pd.DataFrame({"unique_id": "b", "ds": hours[-1:], "y": 1.0}),
            ]
        )
    )
    assert panel["a"].origin == panel["b"].origin
    with pytest.warns(UserWarning, match="series 'b' was left out: one row does not show"):
        assert panel.forecast(2)["ds"].dt.hour.tolist() == [2, 3]


def test_one_bad_series_is_named_and_does_not_stop_the_others():
    frame = sales().astype({"y": object})
    frame.loc[frame["unique_id"] == "milk", "y"] = "many"
    panel = Panel(**SETTINGS)
    with pytest.warns(UserWarning, match="series 'milk' was left out: 'many' is not a number"):
        panel.observe(frame)
    assert list(panel) == ["tea", "rice"]


def test_a_backtest_gives_its_forecasts_as_a_frame():
    frame = pd.concat([sales(), sales(5, ["new"])])
    with pytest.warns(UserWarning, match="series 'new': 5 rows are too few"):
        result = Panel(**SETTINGS).backtest(frame, origins=3, future_controls=True, aggregate="sum")
    rows = result.to_pandas()
    assert list(rows)[:7] == ["unique_id", "ds", "cutoff", "target", "y", "mean", "q0.1"]
    assert rows["cutoff"].dt.strftime("%m-%d").unique().tolist() == ["03-09", "03-16", "03-23"]
    assert len(rows.merge(frame, on=["unique_id", "ds", "y"])) == len(rows) == 3 * 3 * 7
    panel = Panel(**SETTINGS)
    panel.observe(sales()[:-21])
    expected = panel.forecast(quantiles=DECILES, controls=sales()[-21:])
    assert_frame_equal(rows[rows["cutoff"] == "2024-03-23"][list(expected)].reset_index(drop=True), expected)
    assert_allclose(result.to_pandas("sum")["y"], rows.groupby(["unique_id", "cutoff"], sort=False)["y"].sum())
    assert_allclose(result.errors().mae, (rows["mean"] - rows["y"]).abs().mean())


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda panel: panel.observe(sales().rename(columns={"unique_id": "item"})), "no column 'unique_id'"),
        (lambda panel: Panel().observe(sales().rename(columns={"y": "units"})), "no column 'y'"),
        (lambda panel: panel.observe(sales(names=("tea", None))), "90 rows have no 'unique_id'"),
        (lambda panel: panel.forecast(controls=sales(names=["tee"])), "no series 'tee'"),
        (lambda panel: panel.forecast(0), "horizon"),
        (lambda panel: Panel().forecast(), "observe a frame first"),
        (lambda panel: panel.add("tea", like="rice"), "exists already"),
        (lambda panel: Panel(horizont=3), "horizont"),
    ],
)
def test_a_mistake_is_named(panel, call, cause):
    with pytest.raises((InvalidInputError, ConflictError), match=cause):
        call(panel)
