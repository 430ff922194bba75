"""Kinds of series that a forecaster must get right, each with an answer that is known."""

import numpy as np
import pandas as pd
import pytest

from tests.library.series import DECILES, error, forecaster, frame, observed


@pytest.fixture
def random():
    return np.random.default_rng(7)


def wave(rows, random=None, per_day=24):
    return 100 + 20 * np.sin(2 * np.pi * np.arange(rows) / per_day) + (random.normal(size=rows) if random else 0)


def streamed(table, **settings):
    model = forecaster(**settings)
    model.observe(table, learn=True)
    return model


@pytest.fixture(params=[observed, streamed], ids=["without a close", "with closes"])
def fed(request):
    return request.param


def dates(days):
    return pd.date_range("2020-01-01", periods=days)


def test_a_few_lumps_among_zeros_give_a_small_mean(fed):
    values = np.zeros(39)
    values[[7, 19, 33, 36, 37]] = 10
    forecast = fed(frame("2020", "MS", x=values), horizon=12).forecast(12)
    assert 1 <= forecast.mean.mean() <= 4
    assert not forecast.quantiles[:, 0, 0].any()


def test_a_total_that_was_flat_goes_on_at_its_recent_growth(fed, random):
    values = np.r_[np.full(200, 5.0), 5 + random.poisson(20, 40).cumsum()]
    forecast = fed(frame("2020", "D", x=values)).forecast(14)
    assert forecast.quantiles[-1, 0, 1] - values[-1] == pytest.approx(14 * 20, rel=0.3)
    assert forecast.quantiles[-1, 0, 2] - values[-1] < 2 * 14 * 20


def test_a_disk_that_began_to_climb_goes_on_climbing(fed, random):
    values = 40 + np.r_[np.zeros(2000), 0.1 * np.arange(120)] + random.normal(0, 0.02, 2120)
    forecast = fed(frame(freq="min", x=values), horizon=200).forecast(200)
    assert forecast.quantiles[-1, 0, 1] - values[-1] == pytest.approx(20, rel=0.3)


@pytest.mark.parametrize("sentinel", [65535, -9999])
@pytest.mark.parametrize(("rows", "end"), [(slice(3, 4), 100), (slice(400, 412), 436)])
def test_sentinels_leave_no_trace(fed, random, sentinel, rows, end):
    values = wave(end, random)
    spoiled = values.copy()
    spoiled[rows] = sentinel
    clean, forecast = (fed(frame(x=x)).forecast(24, [1e-12, 0.5]) for x in (values, spoiled))
    truth = wave(end + 24)[end:]
    assert error(forecast, truth) < error(clean, truth) + 0.5
    assert forecast.quantiles.min() >= 0


def test_the_first_of_the_month_stands_out(fed, random):
    days = dates(1110)
    values = np.where(days.day == 1, 2500, 1000) * np.exp(random.normal(0, 0.05, len(days)))
    forecast = fed(frame("2020", "D", x=values[:1090]), horizon=28).forecast(20)
    np.testing.assert_allclose(forecast.mean[:, 0], np.where(days.day == 1, 2500, 1000)[1090:], rtol=0.15)


def test_dates_that_stand_out_every_year_are_forecast(fed, random):
    days = dates(1200)
    expected = np.where(days.strftime("%m-%d").isin(["02-14", "07-04", "10-31", "12-24"]), 200, 100)
    values = expected * np.exp(random.normal(0, 0.04, len(days)))
    forecast = fed(frame("2020", "D", x=values[:1130]), horizon=28).forecast(28)
    np.testing.assert_allclose(forecast.mean[:, 0], expected[1130:1158], rtol=0.2)


def test_a_rare_promotion_multiplies_the_sales(fed, random):
    promotion = np.isin(np.arange(730), random.choice(730, 17, replace=False))
    table = frame("2020", "D", x=random.poisson(np.where(promotion, 1000, 200)), promotion=promotion * 1.0)
    forecast = fed(table, controls=["promotion"]).forecast(3, controls=[{"promotion": p} for p in (0, 1, 0)])
    np.testing.assert_allclose(forecast.mean[:, 0], [200, 1000, 200], rtol=0.12)


def test_sales_follow_a_power_of_the_price(fed, random):
    """The regression that it is compared with is told the true form."""
    ratios = []
    for _ in range(9):
        price = np.exp(random.normal(0, 0.25, 260))
        sales = 500 * price**-2.5 * np.exp(random.normal(0, 0.1, 260))
        table = frame("2020", "W", x=sales, price=price)
        forecast = fed(table[:208], controls=["price"], horizon=13).forecast(52, controls=table[208:])
        fitted = np.exp(np.polyval(np.polyfit(np.log(price[:208]), np.log(sales[:208]), 1), np.log(price[208:])))
        ratios.append(error(forecast, sales[208:]) / np.abs(fitted - sales[208:]).mean())
    assert np.median(ratios) < 1.25  # a level that may drift costs the rest


@pytest.mark.parametrize("told", [True, False], ids=["by a control", "every Sunday"])
def test_a_shut_shop_sells_nothing(fed, random, told):
    shut = random.random(414) < 0.1 if told else dates(414).day_of_week == 6
    shut[405] = True if told else shut[405]
    table = frame("2020", "D", x=random.normal(650, 50, 414) * ~shut, **({"shut": shut * 1.0} if told else {}))
    model = fed(table[:400], controls=["shut"] * told)
    median = model.forecast(14, controls=table[400:] if told else None).quantiles[:, 0, 1]
    assert median[shut[400:]].max() < 15
    np.testing.assert_allclose(median[~shut[400:]], 650, rtol=0.1)


def test_public_holidays_are_forecast(fed, random):
    import holidays

    days = dates(1560)
    expected = np.where(days.isin(pd.to_datetime(list(holidays.Germany(years=range(2020, 2025))))), 100, 1000)
    values, cut = expected * np.exp(random.normal(0, 0.05, len(days))), days.get_loc("2024-03-25")
    forecast = fed(frame("2020", "D", x=values[:cut]), country="DE").forecast(10)
    np.testing.assert_allclose(forecast.mean[:, 0], expected[cut : cut + 10], atol=60)


def test_a_nightly_job_is_forecast_at_its_height_and_is_no_anomaly(fed, random):
    expected = np.where(np.arange(15 * 288) % 288 // 3 == 8, 90, 10)
    table = frame(freq="5min", x=expected + random.normal(size=len(expected)))
    model = fed(table[: 14 * 288], horizon=200)
    np.testing.assert_allclose(model.forecast(48).mean[:, 0], expected[:48], atol=6)
    assert not model.observe(table[14 * 288 :]).anomalies


def test_a_season_grows_with_the_level(fed, random):
    expected = 100 * 1.03 ** np.arange(72) * np.where(np.arange(72) % 12 == 11, 1.6, 1)
    values = expected * np.exp(random.normal(0, 0.02, 72))
    forecast = fed(frame("2020", "MS", x=values[:58]), horizon=12).forecast(6)
    np.testing.assert_allclose(forecast.mean[:, 0], expected[58:64], rtol=0.1)


def test_a_sawtooth_is_followed(random):
    expected = 10.0 + np.arange(2200) % 57
    model = streamed(frame(x=(expected + random.normal(0, 0.5, 2200))[:2000]), horizon=100)
    assert error(model.forecast(100), expected[2000:2100]) < 1.5  # the mean errs by 14


def test_an_exact_cycle_is_kept_through_closes(random):
    expected = 10.0 + 30 * (np.arange(4200) % 37 < 3)
    table, model = frame(freq="min", x=expected + random.normal(0, 0.5, 4200)), forecaster(horizon=100)
    for start, end in ((0, 1100), (1100, 1400), (1400, 1460), (1460, 4000)):
        model.observe(table[start:end])
        model.consolidate()
        assert error(model.forecast(100), expected[end : end + 100]) < 0.7  # a misplaced one errs by 4.9


def test_a_control_that_was_missing_for_days_still_counts(fed, random):
    control = pd.Series(random.normal(size=1524)).ewm(alpha=0.1).mean().to_numpy() * 4
    table = frame(x=wave(1524, random) + 10 * control, u=control)
    past = table[:1500].assign(u=np.where(np.arange(1500) < 1260, control[:1500], np.nan))
    assert error(fed(past, controls=["u"]).forecast(24, controls=table[1500:]), table.x[1500:]) < 1.6


def test_a_walks_interval_is_sized_by_the_steps_that_trade(fed, random):
    table = frame(x=100 + np.zeros(24 * 7 * 20))
    table = table[(table.time.dt.day_of_week < 5) & table.time.dt.hour.between(9, 16)]
    quantiles = fed(table.assign(x=100 + random.normal(size=len(table)).cumsum()), horizon=96).forecast(66).quantiles
    assert quantiles[-1, 0, 2] - quantiles[-1, 0, 0] < 2 * 2.56 * np.sqrt(2)  # Monday's second hour


def test_a_daily_shape_outlasts_a_years_gap(fed, random):
    table = frame(freq="6h", x=wave(2100, random, per_day=4))
    model = fed(pd.concat([table[:600], table[2060:2062]]))
    assert error(model.forecast(12), wave(2100, per_day=4)[2062:2074]) < 2.5


def test_five_years_of_months_beat_seasonal_naive(random):
    ours = naive = 0
    for _ in range(12):
        month = np.arange(72)
        sales = (100 + 0.5 * month) * (1 + 0.2 * random.normal(size=12)[month % 12]) + random.normal(0, 4, 72)
        deciles = observed(frame("2020", "MS", x=sales[:60]), horizon=12).forecast(12, DECILES).quantiles[:, 0]
        baseline = sales[48:60, None] + np.quantile(sales[12:60] - sales[:48], DECILES)
        ours, naive = ours + pinball(sales[60:], deciles), naive + pinball(sales[60:], baseline)
    assert ours < naive


def pinball(truth, deciles):
    miss = truth[:, None] - deciles
    return np.maximum(DECILES * miss, (DECILES - 1) * miss).mean()
