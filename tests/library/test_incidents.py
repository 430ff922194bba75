"""What raises an incident, and what does not."""

import numpy as np
import pytest

from cldssm import Forecaster
from tests.library.series import forecaster, frame, observed

ROWS, DAY = np.arange(4000), 288
WAVE = 100 + 20 * np.sin(2 * np.pi * ROWS / DAY)
QUIET = {
    "normal noise": lambda noise: 50 + 10 * noise,
    "a random walk": lambda noise: 500 + noise.cumsum(),
    "a constant": lambda noise: 0.3 + 0 * noise,
    "a clean ramp": lambda noise: 0.1 * ROWS,
    "steady growth": lambda noise: 50 + 0.05 * ROWS + noise,
    "compound growth": lambda noise: np.exp(ROWS / 2000) * (100 + noise),
    "a growing wave": lambda noise: WAVE + 0.02 * ROWS + noise,
    "a nightly job": lambda noise: 20 + noise + 60 * (ROWS % DAY == 24),
    "a longer nightly job": lambda noise: 20 + noise + 60 * (ROWS % DAY // 6 == 4),
}


def noise(seed=0, rows=4000):
    return np.random.default_rng(seed).normal(size=rows)


def raised(values, freq="5min"):
    """The rows that raised incidents."""
    table = frame(freq=freq, x=values)
    keys = [incident.key for incident in observed(table).incidents()]
    return table.time.to_numpy("M8[us]").view(np.int64).searchsorted(keys).tolist()


@pytest.mark.parametrize("kind", QUIET.values(), ids=QUIET)
def test_the_usual_raises_none(kind):
    assert raised(kind(noise())) == []


def test_a_weekly_job_is_news_only_once_at_one_minute_steps():
    minutes = np.arange(22_000)
    assert raised(20 + noise(rows=22_000) + 60 * (minutes % 10_080 == 1000), "min") == [1000]


@pytest.mark.parametrize("size", [500, 12, -12])
def test_a_spike_is_raised_at_once_and_closes_later(size):
    table = frame(freq="min", x=50 + noise(rows=400) + size * (np.arange(400) == 300))
    model = observed(table[:300])
    (incident,) = model.observe(table[300:301]).incidents
    assert (incident.key, incident.value, incident.open) == (model.origin, table.x[300], True)
    assert (incident.expected, incident.score) == (pytest.approx(50, abs=1), model.latest_scores()[0])
    model.observe(table[301:])
    assert [(kept.key, kept.open) for kept in model.incidents()] == [(incident.key, False)]


def test_a_lasting_shift_is_one_incident():
    assert raised(50 + noise() + 30 * (ROWS >= 1000)) == [1000]


def test_a_mild_incident_does_not_swallow_a_far_worse_event():
    values = 50 + noise()
    values[[300, 310, 330]] = 58, 62, 550
    assert raised(values) == [300, 330]


def test_a_wild_reading_hides_no_smaller_spike():
    values = 50 + noise()
    values[500:512], values[900] = 65535, 65
    assert raised(values) == [500, 900]


def test_records_fade():
    values = 50 + noise(rows=10_000)
    values[[100, 3000, 9990]] = 62, 61, 50
    again = values.copy()
    again[[3000, 9990]] = 50, 61
    assert (raised(values), raised(again)) == ([], [9990])


def test_ordinary_values_at_the_wrong_time_are_raised():
    spiked, flat = WAVE + noise(), WAVE + noise()
    spiked[3 * DAY + 216] += 35
    flat[11 * DAY : 11 * DAY + 144] = 100 + noise(1, 144)
    assert raised(spiked) == [3 * DAY + 216]
    assert 11 * DAY < raised(flat)[0] < 11 * DAY + 72


def test_incidents_are_the_same_in_any_batches_and_outlast_a_close_and_a_restart():
    table = frame(x=50 + noise(rows=600) + 40 * (np.arange(600) == 200) - 40 * (np.arange(600) == 500))
    whole, split = observed(table), forecaster()
    found = [one.key for start in range(0, 600, 7) for one in split.observe(table[start : start + 7]).incidents]
    assert len(whole.incidents()) == 2
    assert (split.incidents(), sorted(set(found))) == (whole.incidents(), [one.key for one in whole.incidents()])
    split.consolidate()
    assert Forecaster.restore(split.snapshot()).incidents() == whole.incidents()
