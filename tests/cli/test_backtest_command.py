import shutil
import subprocess
import sys
from dataclasses import replace
from html import unescape

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from cldssm import Settings
from cldssm.backtest import MODEL, Predictions, TableBacktest, backtest
from cldssm_service.report.findings import Findings

BACKTEST = ("backtest", "load.csv", "--origins", 8)


def test_it_says_what_it_read_how_it_did_and_what_it_knew(run, load):
    blind = run(*BACKTEST, "--control", "heat").stdout
    for fact in (
        "300 rows",
        "time (ISO 8601)",
        "PT1H",
        "60 steps",
        "seasonal naive",
        "past values",
        "bias",
        "were not used",
    ):
        assert fact in blind
    [given] = run(*BACKTEST, "--control", "heat", "--future-controls", "--json")["results"]
    assert (given["outcome"], given["future_controls"]) == ("wins", True)
    assert given["scores"]["cldssm"]["crps"] < 0.5 * given["scores"]["seasonal naive"]["crps"]


def test_it_says_plainly_when_it_loses(load):
    result = backtest(load, Settings(targets=["load"], controls=["heat"], horizon=6), origins=5)
    poor = Predictions(*(part + 50 for part in result.predictions[MODEL]))
    lost = replace(result, predictions=result.predictions | {MODEL: poor})
    findings = Findings(TableBacktest({None: lost}), [])
    assert str(findings.verdict).startswith("cldssm loses to ")
    assert "too narrow" in findings.notes()[0]


def test_a_table_gets_one_verdict_and_then_its_worst_series(run, load):
    shops = [load.assign(unique_id=f"shop {number}", load=load["load"] * number) for number in range(1, 12)]
    pd.concat([*shops, load.assign(unique_id="noisy", load=load["heat"][::-1].to_numpy())]).to_csv(
        "load.csv", index=False
    )
    options = ("--control", "heat", "--future-controls", "--horizon", 6, "--workers", 1)
    lines = run(*BACKTEST, *options).stdout.splitlines()
    assert [line[:12] for line in lines if line.startswith("cldssm ")] == ["cldssm beats"]
    assert lines[lines.index("The worst series:") + 2].startswith("noisy")
    assert len(lines) < 50


def test_it_follows_a_schedule_and_scores_totals_and_peaks(run, load):
    schedule = (
        "--issue-at",
        "09:00",
        "--for-next",
        "P1D",
        "--delay",
        "P1D",
        "--aggregate",
        "sum",
        "--aggregate",
        "max",
    )
    overall = run(*BACKTEST, "--target", "load", *schedule, "--json")["overall"]
    assert (overall["by_horizon"][0]["first"], overall["by_horizon"][-1]["last"]) == (40, 63)
    total, peak = (overall["aggregates"][kind]["errors"]["load"] for kind in ("sum", "max"))
    assert total["mae"] / total["relative_mae"] == pytest.approx(240, rel=0.03)
    assert peak["mae"] / peak["relative_mae"] == pytest.approx(14, rel=0.07)


def test_the_page_has_every_warning_of_the_terminal(run, load, tmp_path):
    times = load["time"].mask(load.index >= 280, load["time"] + pd.DateOffset(years=200))
    cells = load["load"].astype(object).mask(load.index % 20 == 7, "broken")
    load.assign(time=times, load=cells).to_csv("load.csv", index=False)
    warnings = run(*BACKTEST, "--target", "load", "--json", "--report", "report.html")["warnings"]
    assert len(warnings) > 12
    assert any("rows were not used" in warning for warning in warnings)
    page = unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert all(page.index(warning) < page.index("<strong>cldssm") for warning in warnings)


def test_each_series_is_scored_alone_and_a_short_one_is_named(run, load):
    pd.concat([load.assign(unique_id="a"), load[:5].assign(unique_id="b")]).to_csv("load.csv", index=False)
    answer = run(*BACKTEST, "--json")
    assert [result["series"] for result in answer["results"]] == ["a"]
    assert "series 'b': 5 rows are too few" in answer["warnings"][0]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--horizon", 290], "a horizon of at most 225"),
        (["--horizon", 0], "horizon"),
        (["--step", "hourly"], "like PT10M"),
        (["--timezone", "Berlin"], "like Europe/Berlin"),
        (["--encoding", "zip"], "not a text encoding"),
        (["--for-next", "P1D", "--horizon", 5], "leave --horizon out"),
        (["--report", "load.csv"], "cannot be written"),
    ],
)
def test_a_bad_option_is_one_line(run, load, options, cause):
    [line] = run(*BACKTEST, *options, code=2).stderr.splitlines()
    assert cause in line


def test_the_report_draws_offline_and_keeps_names_as_text(run, load, tmp_path):
    name = "</script><img src=x>"
    load.rename(columns={"load": name}).to_csv("load.csv", index=False)
    run(*BACKTEST, "--report", "report.html")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as browser,
    ):
        page, requests, errors = browser.new_page(viewport={"width": 390, "height": 800}), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto((tmp_path / "report.html").as_uri())
        assert page.locator(".chart:has(.scatterlayer .js-line)").count() == 2 + 2 * 4
        assert set(page.locator("h2").all_inner_texts()) == {"heat", name, "What was read"}
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert (len(requests), errors, page.locator("img").count()) == (1, [], 0)


@pytest.mark.parametrize("module", ["client", "tables"])
def test_imports_stay_light(module):
    code = f"import sys, cldssm_service.{module}; sys.exit('torch' in sys.modules or 'numba' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_doubt_about_the_file_stands_beside_the_verdict(run, load, tmp_path):
    load.assign(load=load["load"].mask(load.index % 50 == 0, -999)).to_csv("load.csv", index=False)
    assert "add --missing -999" in run(*BACKTEST, "--report", "report.html").output.splitlines()[-2]
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.index("add --missing -999") < page.index("<strong>cldssm")
    assert "Missing   6 values" in run(*BACKTEST, "--missing", -999).stdout
