import numpy as np
import pytest

from cldssm.continual.summaries import SLOTS, Summaries
from cldssm.members.dssm.series import Series
from tests.dssm.streams import HOUR


def task(rows=6000, level=0.0):
    """Two correlated autoregressions, the first with a daily cycle."""
    shocks, steps = np.random.default_rng(0).normal(size=(rows, 2)) @ [[0.6, 0.3], [0, 0.3]], np.arange(rows)
    for row in range(1, rows):
        shocks[row] += 0.8 * shocks[row - 1]
    shocks[:, 0] += 2 * np.cos(2 * np.pi * steps * HOUR)
    return Series(steps, 19_000 + steps * HOUR, level + shocks[:, 1:], level + shocks)


def test_drawn_inputs_are_like_the_tasks():
    rows = task()
    drawn = Summaries.blank(1, 2).added(Summaries.of(rows)).draw(400, 48, HOUR, np.random.default_rng(0))
    controls = drawn["controls"].reshape(-1, 2)
    assert rows.days[0] <= drawn["days"][:, 0].min() < drawn["days"][:, 0].max() <= rows.days[-1]
    np.testing.assert_allclose(np.cov(controls.T), np.cov(rows.controls.T), rtol=0.15)
    assert np.diff(drawn["controls"], axis=1).std() == pytest.approx(np.diff(rows.controls, axis=0).std(), rel=0.1)
    assert np.mean(controls[:, 0] * np.cos(2 * np.pi * drawn["days"].ravel())) == pytest.approx(1, abs=0.1)


def test_the_nearest_two_merge_so_that_a_rare_regime_keeps_its_slot():
    summaries = Summaries.blank(1, 2).added(Summaries.of(task(200, level=9)))
    for index in range(3 * SLOTS):
        summaries = summaries.added(Summaries.of(task(200, level=0.01 * index)))
    assert len(summaries.rows) == SLOTS and summaries.rows.sum() == 200 * (3 * SLOTS + 1)
    assert summaries.rows[summaries.profile.mean(axis=(1, 2)) > 8].tolist() == [200]


def test_a_short_task_does_not_show_through_its_profile():
    rows = task(20)
    assert not np.isclose(Summaries.of(rows).profile[0, :, None, 1], rows.controls[:, 0]).any()
