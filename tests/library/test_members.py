"""What every member promises, and what adding one takes."""

from typing import NamedTuple

import numpy as np
import pytest

from cldssm import Forecaster, InvalidInputError, trees
from cldssm.members.protocol import Member
from cldssm.members.registry import MEMBERS
from cldssm.pipeline.learning import learn_task
from cldssm.pipeline.model import Model
from cldssm.pipeline.replay import replay
from cldssm.rows.batch import Rows
from cldssm.settings import Settings
from cldssm.time.durations import HOUR, Duration
from cldssm.time.grid import Grid
from tests.library.series import daily_wave, error, frame, observed

SETTINGS = Settings(targets=["x", "y"], controls=["u"], horizon=20, training={"steps": 2})
GRID = Grid(Duration(micros=HOUR))


def rows_at(steps):
    control = np.cos(steps / 5)
    values = np.column_stack([daily_wave(len(steps)) + control, 3 - control, control])
    values[np.random.default_rng(0).random(values.shape) < 0.05] = np.nan
    return Rows(steps * HOUR, values, True)


@pytest.fixture(scope="module")
def learned():
    """A model and its state after one close."""
    model = Model.untrained(SETTINGS, GRID)
    return learn_task(model, model.blank_state(), rows_at(np.arange(200)), None, True)[:2]


@pytest.fixture(params=[kind.name for kind in MEMBERS])
def name(request):
    return request.param


def arrivals(learned, *parts):
    model, state = learned[0], trees.copied(learned[1])
    return [rows for part in parts for rows in replay(model, state, part, state.last_step).arrivals]


def tracked(member, state, pieces):
    state = trees.copied(state)
    return np.concatenate([member.track(state, rows) for rows in pieces]), trees.flattened(state, "state")


def test_a_member_does_not_notice_batches(learned, name):
    rows, member, state = rows_at(np.arange(200, 300)), learned[0].members[name], learned[1].members[name]
    split = arrivals(learned, rows[:1], rows[1:2], rows[2:37], rows[37:])
    np.testing.assert_equal(tracked(member, state, split), tracked(member, state, arrivals(learned, rows)))


def test_a_member_is_the_same_after_it_was_saved(learned, name):
    member, state = learned[0].members[name], learned[1].members[name]
    loaded = type(member)(member.setup).with_arrays(member.to_arrays())
    refilled = trees.refilled(loaded.blank_state(), trees.flattened(state, "state"), "state")
    pieces = arrivals(learned, rows_at(np.arange(200, 260)))
    np.testing.assert_equal(tracked(loaded, refilled, pieces), tracked(member, state, pieces))


def test_a_member_forecasts_again_after_a_long_gap(learned, name):
    pieces = arrivals(learned, rows_at(np.arange(20_000, 20_040)))
    predicted, _ = tracked(learned[0].members[name], learned[1].members[name], pieces)
    assert np.abs(predicted[-10:, 0, 0] - 20).max() < 30


def test_a_members_size_is_constant(learned, name):
    def sizes(model, state):
        arrays = model.members[name].to_arrays() | trees.flattened(state.members[name], "state")
        return {key: array.shape for key, array in arrays.items()}

    later = learn_task(*learned, rows_at(np.arange(200, 700)), None, True)[:2]
    blank = Model.untrained(SETTINGS, GRID)
    assert sizes(*later) == sizes(*learned) == sizes(blank, blank.blank_state())


def test_a_member_is_left_out_by_name(name):
    model = observed(frame(x=daily_wave(100), u=1.0), controls=["u"], without=[name])
    assert set(model.performance()["x"][0]["weights"]) == {"filters", *(kind.name for kind in MEMBERS)} - {name}
    with pytest.raises(InvalidInputError, match="'oracle', but the members are"):
        observed(frame(x=daily_wave(10)), without=["oracle"])


class Count(NamedTuple):
    rows: np.ndarray


class Chirp(Member):
    """Knows a sine whose pitch keeps rising, which no other member can follow."""

    name = "chirp"

    def blank_state(self):
        return Count(np.zeros(1))

    def track(self, state, rows):
        state.rows[:] += len(rows.leads)
        return chirp(rows.moments.steps)[:, None, None].repeat(rows.leads.shape[1], axis=1)

    def project(self, state, future):
        return chirp(future.moments.steps)[:, None]


def chirp(steps):
    return 50 + 10 * np.sin(steps**2 / 900)


def test_a_stream_saved_without_a_member_loads_and_gives_it_weight(tmp_path, request):
    values = chirp(np.arange(724)) + np.random.default_rng(0).normal(0, 0.5, 724)
    old = observed(values[:300])
    old.consolidate()
    old.save(tmp_path / "stream")
    MEMBERS.append(Chirp)
    request.addfinalizer(MEMBERS.pop)
    new = Forecaster.load(tmp_path / "stream")
    for model in (old, new):
        model.observe(values[300:700])
    assert new.performance()["x"][-1]["weights"]["chirp"] > 0.5
    assert error(new.forecast(24), values[700:]) < 1 < 4 < error(old.forecast(24), values[700:])
