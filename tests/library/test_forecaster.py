"""Closing, saving, going back, and the requests for a forecast."""

import subprocess
import sys

import numpy as np
import pytest

from cldssm import ConflictError, Forecaster, InvalidInputError, Settings, StateFormatError
from cldssm.members.dssm.model import DeepModel
from cldssm.pipeline.tracker import Tracker
from cldssm.storage import archive
from cldssm.time.lanes import LANES
from tests.library.series import assert_same_forecast, daily_wave, error, forecaster, frame, observed

CONTROL = np.random.default_rng(3).normal(size=900)
TABLE = frame(x=daily_wave(900) + 3 * CONTROL, u=CONTROL)


@pytest.fixture(scope="module")
def learned():
    model = observed(TABLE[:400], controls=["u"])
    model.consolidate()
    return model.snapshot()


@pytest.fixture
def model(learned):
    model = Forecaster.restore(learned)
    model.observe(TABLE[400:800])
    return model


def test_a_close_drops_the_rows_and_the_state_does_not_grow(model, learned):
    assert model.consolidate().rows == 400
    summary, content = model.summary(), model.snapshot()
    assert (summary.rows, summary.raw_rows, summary.tasks_learned) == (800, 0, 2)
    assert len(content) == pytest.approx(len(learned), abs=64)
    # The lanes' origins, the last value, and the first, which the trace holds as the forecast of the second.
    assert sum(value.tobytes() in content for value in TABLE.x.to_numpy()) <= LANES + 2


def test_a_short_task_is_carried_into_the_next():
    model = observed([1.0] * 7)
    assert model.consolidate() is None
    model.observe([1.0])
    assert model.consolidate().rows == 8


def test_saving_and_loading_change_nothing(model, tmp_path):
    model.seal(int(model.open_rows.keys[200]))
    model.save(tmp_path / "model")
    loaded = Forecaster.load(tmp_path / "model")
    for _ in range(2):
        assert_same_forecast(model, loaded)
        assert_same_forecast(model, loaded, component="dssm")
        model.consolidate(), loaded.consolidate()


def test_a_stream_without_rows_can_be_saved(tmp_path):
    forecaster().save(tmp_path / "model")
    assert Forecaster.load(tmp_path / "model").observe(TABLE[["time", "x"]]).accepted == 900


def test_a_damaged_or_newer_state_is_refused_by_name(learned, monkeypatch):
    for damaged in (b"", learned[:-9], learned[:50_000] + bytes([learned[50_000] ^ 1]) + learned[50_001:]):
        with pytest.raises(StateFormatError, match="damaged"):
            Forecaster.restore(damaged)
    monkeypatch.setattr(archive, "FORMAT_VERSION", 0)
    with pytest.raises(StateFormatError, match="upgrade cldssm"):
        Forecaster.restore(learned)


@pytest.mark.parametrize("rows", [3, 500])
def test_a_snapshot_through_open_rows_is_a_point_to_go_back_to(rows):
    model = observed(TABLE[:rows], controls=["u"])
    restored = Forecaster.restore(model.snapshot(through=model.origin))
    assert restored.forecast(1).status == "warming_up"
    assert_same_forecast(restored, model)
    receipt = restored.observe(TABLE[:600])
    assert (receipt.duplicate, receipt.accepted) == (rows, 600 - rows)
    assert_same_forecast(restored, observed(TABLE[:600], controls=["u"]))


@pytest.mark.parametrize("corrected", [False, True])
def test_resuming_from_a_checkpoint_equals_a_replay(model, learned, corrected, monkeypatch):
    checkpoint = model.checkpoint()
    model.observe(TABLE[800:])
    if corrected:
        model.observe(TABLE[500:501].assign(x=0.0))
    followed, follow = [], Tracker.follow
    monkeypatch.setattr(Tracker, "follow", lambda *given: followed.append(len(given[2])) or follow(*given))
    resumed = Forecaster.restore(learned)
    resumed.resume(model.open_rows, checkpoint)
    assert_same_forecast(resumed, model)
    assert followed == [500 if corrected else 100]


def test_settings_are_given_in_one_way_only():
    with pytest.raises(InvalidInputError, match="either one `Settings`"):
        Forecaster(Settings(targets=["x"]), horizon=5)


def test_a_network_that_does_worse_is_not_published(model, monkeypatch):
    twin = Forecaster.restore(model.snapshot())
    losses = iter([2.0, 1.0])  # of the new network, then of the one in use
    monkeypatch.setattr(DeepModel, "score", lambda network, task: next(losses))
    report = model.consolidate()
    assert not report.published
    assert "against 1" in report.reason
    context = {"context": TABLE[100:150], "controls": TABLE[150:180]}
    np.testing.assert_allclose(model.forecast(30, **context).mean, twin.forecast(30, **context).mean)


def test_a_failed_training_changes_nothing(model):
    def fail(progress):
        raise RuntimeError("stopped")

    before = model.forecast(30).mean
    with pytest.raises(RuntimeError, match="stopped"):
        model.consolidate(fail)
    np.testing.assert_array_equal(model.forecast(30).mean, before)
    parked = model.sealed[0]
    assert not model.learn(train=False).published
    assert model.relearn(parked).curves


def test_settings_change_freely_until_a_close(model):
    early = observed(TABLE[:100], targets=["x", "u"]).reconfigured(Settings(targets=["x"], controls=["u"], horizon=24))
    assert_same_forecast(early, observed(TABLE[:100], controls=["u"]))
    assert_same_forecast(model, model.reconfigured(model.settings.model_copy(update={"strength": 2, "step": "PT60M"})))
    with pytest.raises(ConflictError, match="timezone, step"):
        model.reconfigured(model.settings.model_copy(update={"timezone": "Asia/Tokyo", "step": "PT2H"}))


def test_given_controls_sharpen_the_forecast(model):
    blind, given = model.forecast(50), model.forecast(50, controls=TABLE[800:850])
    partial = model.forecast(50, controls=TABLE[800:836][["u"]])
    assert [forecast.controls for forecast in (blind, partial, given)] == ["estimated", "partial", "given"]
    assert error(given, TABLE.x[800:850]) < 0.4 * error(blind, TABLE.x[800:850])
    np.testing.assert_array_equal(partial.quantiles[:36], given.quantiles[:36])
    assert np.ptp(partial.quantiles[36:], axis=2).min() > 2 * np.ptp(given.quantiles[36:], axis=2).max()


def test_a_past_control_is_never_taken_from_the_future():
    model = observed(TABLE[:800], controls=["u"], past_controls=["u"])
    forecast = model.forecast(24, controls=TABLE[800:824])
    assert forecast.controls == "estimated"
    np.testing.assert_array_equal(forecast.quantiles, model.forecast(24).quantiles)
    assert np.ptp(forecast.quantiles, axis=2).min() > 5


@pytest.mark.parametrize("component", [None, "blend"])
def test_a_context_is_followed_and_leaves_the_live_state(model, component):
    before = model.forecast(30).mean
    forecast = model.forecast(24, context=TABLE[100:150], controls=TABLE[150:174], component=component)
    assert forecast.component == (component or "dssm")
    assert list(forecast.to_pandas().time.dt.tz_localize(None)) == list(TABLE.time[150:174])
    np.testing.assert_array_equal(model.forecast(30).mean, before)


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"horizon": 0}, "from 1 to 10000"),
        ({"horizon": 10**9}, "from 1 to 10000"),
        ({"quantiles": [1.0]}, "less than 1"),
        ({"level": [0.8]}, "like 80"),
        ({"horizon": 2, "controls": TABLE[:5]}, "2024-02-03T08:00:00Z to 2024-02-03T09:00:00Z"),
        ({"controls": [{"u": 1, "v": 2}]}, "'v'"),
        ({"context": [{"x": 1}]}, "must have times"),
    ],
)
def test_a_bad_request_names_its_cause(model, request_, cause):
    with pytest.raises(InvalidInputError, match=cause):
        model.forecast(**request_)


def test_levels_become_quantiles(model):
    assert list(model.forecast(1, level=[80, 95]).to_pandas())[3:] == ["q0.025", "q0.1", "q0.5", "q0.9", "q0.975"]


def test_serving_forecasts_does_not_import_torch(learned, tmp_path):
    (tmp_path / "model").write_bytes(learned)
    program = "import sys, cldssm; cldssm.Forecaster.load(sys.argv[1]).forecast(); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program, tmp_path / "model"], check=True)


def test_the_horizon_changes_after_a_close_and_is_the_default(model):
    longer = Forecaster.restore(model.reconfigured(model.settings.model_copy(update={"horizon": 96})).to_bytes())
    assert (len(model.forecast().keys), len(longer.forecast().keys)) == (24, 96)
    assert error(longer.forecast(controls=TABLE[800:896]), TABLE.x[800:896]) < 1
