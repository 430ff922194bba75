import io
from pathlib import Path

import pandas as pd
import pytest

from tests.support.processes import free_port


@pytest.fixture
def cldssm(run, server_url, stream):
    """A command on this test's stream of the shared server."""
    return lambda command, *rest, **options: run(command, "--url", server_url, "--stream", stream, *rest, **options)


def test_from_a_file_to_a_forecast(cldssm, load):
    sent = cldssm("ingest", "load.csv", "--control", "heat", "--close").stdout
    assert "300 rows accepted" in sent
    assert "Task 1 (300 rows)" in sent
    cldssm("forecast", "--horizon", 24, "--level", "80,95", "--output", "out.csv")
    forecast = pd.read_csv("out.csv")
    assert list(forecast) == ["time", "target", "mean", "q0.025", "q0.1", "q0.5", "q0.9", "q0.975"]
    assert (len(forecast), forecast["time"][0]) == (24, "2024-01-13T12:00:00Z")
    assert cldssm("streams", "--json")["raw_rows"] == 0
    again = cldssm("ingest", "load.csv", "--json")
    assert (again["duplicate"], again["read"]["controls"]) == (300, ["heat"])


def test_future_controls_from_a_file(cldssm, load):
    load[:290].to_csv("load.csv", index=False)
    load[290:].to_csv("future.csv", index=False, sep=";", decimal=",")
    cldssm("ingest", "load.csv", "--control", "heat")
    assert cldssm("forecast", "--horizon", 10, "--controls", "future.csv", "--json")["controls"] == "given"


def test_unused_rows_are_named_by_line(cldssm):
    content = "time,load\n2024-01-01,1\n2024-01-02,oops\n2024-01-03,inf\n2024-01-04,4\n"
    answer = cldssm("ingest", "-", "--json", input=content, code=3)
    assert (answer["accepted"], answer["rejected"]) == (2, 2)
    assert [error["line"] for error in answer["errors"]] == [3, 4]


def test_a_long_table_makes_a_stream_for_each_series(cldssm, run, server_url, stream, load):
    pd.concat([load[:30].assign(site="a b"), load[:20].assign(site="../c")]).to_csv("long.csv", index=False)
    assert "--series 'site'" in cldssm("ingest", "long.csv", code=2).stderr
    cldssm("ingest", "long.csv", "--series", "site", "--step", "PT1H")
    for name, rows in (("a b", 30), ("../c", 20)):
        assert run("streams", "--url", server_url, "--stream", f"{stream}/{name}", "--json")["rows"] == rows
    assert f"{stream}/a b" in run("streams", "--url", server_url).stdout


def test_local_times_follow_the_streams_zone_and_a_contradiction_is_refused(cldssm, load):
    load[:100].to_csv("first.csv", index=False)
    cldssm("ingest", "first.csv", "--timezone", "Asia/Tokyo")
    assert "the time zone Asia/Tokyo" in cldssm("ingest", "load.csv", "--timezone", "UTC", code=1).stderr
    assert "forecasts 'heat', 'load'" in cldssm("ingest", "-", input="time,y\n2024-02-01,1\n", code=2).stderr
    assert cldssm("ingest", "load.csv", "--json")["duplicate"] == 100
    assert cldssm("streams", "--json")["first_time"] == "2023-12-31T15:00:00Z"


def test_names_stay_text_in_a_spreadsheet_and_a_terminal(cldssm):
    Path("odd.csv").write_text("date,=1+1,note\x1b[2J\n2024-01-01,1,a\n2024-01-02,2,b\n")
    assert "\x1b" not in cldssm("ingest", "odd.csv", color=True).output
    assert pd.read_csv(io.StringIO(cldssm("forecast", "--horizon", 1).stdout))["target"][0] == "'=1+1"


def test_export_delete_import_and_rollback(cldssm, load):
    for part in (load[:150], load[150:]):
        part.to_csv("part.csv", index=False)
        cldssm("ingest", "part.csv")
        assert cldssm("close", "--json")["status"] == "done"
    before = cldssm("forecast", "--horizon", 5).stdout
    cldssm("export", "copy")
    assert "--force" in cldssm("export", "copy", code=1).stderr
    cldssm("delete", input="n\n", code=1)
    cldssm("delete", "--yes")
    cldssm("forecast", code=2)
    cldssm("import", "load.csv", code=2)
    cldssm("import", "copy")
    assert cldssm("forecast", "--horizon", 5).stdout == before
    cldssm("rollback")
    assert cldssm("forecast", "--horizon", 5).stdout != before


def test_failures_have_their_exit_codes(cldssm, run):
    assert "cldssm serve" in run("streams", "--url", f"127.0.0.1:{free_port()}", code=4).stderr
    assert "there is no stream" in cldssm("close", code=2).stderr
    assert "either" in run("serve", "--data-dir", "here", "--redis-url", "redis://127.0.0.1:1", code=2).stderr
    assert "cannot read absent.csv" in cldssm("ingest", "absent.csv", code=2).stderr
    assert "level should be a valid number" in cldssm("forecast", "--level", "wide", code=2).stderr


def test_a_question_on_the_command_line(cldssm, load):
    cldssm("ingest", "load.csv", "--timezone", "Asia/Tokyo")
    asked = "--target load --start 2024-01-14 --horizon P2D --aggregate max --every P1D --above 12 --times local"
    frame = pd.read_csv(io.StringIO(cldssm("forecast", *asked.split(), "--samples", 1).stdout))
    assert frame["time"].tolist() == ["2024-01-14T00:00:00+09:00", "2024-01-15T00:00:00+09:00"]
    assert list(frame)[-3:] == ["probability", "reached", "sample_1"]
    assert "effect_rest" in cldssm("forecast", "--explain").stdout
    assert "needs an `aggregate`" in cldssm("forecast", "--every", "P1D", code=2).stderr


def test_a_pattern_forecasts_closes_exports_and_deletes_many_streams(cldssm, run, server_url, stream, load):
    def on_all(command, *rest, **options):
        return run(command, "--url", server_url, "--stream", f"{stream}/*", *rest, **options)

    sites = ["../c", "A", "a"]
    table = pd.concat([load[:40].assign(site=site) for site in sites])
    table[table.index < 36].to_csv("long.csv", index=False)
    table[table.index >= 36].to_csv("future.csv", index=False)
    cldssm("ingest", "long.csv", "--series", "site", "--control", "heat")
    cldssm("ingest", "load.csv")
    names = [f"{stream}/{site}" for site in sites]
    assert pd.read_csv(io.StringIO(on_all("forecast", "--horizon", 1).stdout))["stream"].tolist() == names
    answers = on_all("forecast", "--horizon", 4, "--controls", "future.csv", "--series", "site", "--json")["streams"]
    assert [answer["controls"] for answer in answers.values()] == ["given"] * 3
    assert [job["status"] for job in on_all("close", "--json")["streams"].values()] == ["done"] * 3
    on_all("export", "saved")
    assert len({file.name.lower() for file in Path("saved").iterdir()}) == 3
    assert "--force" in on_all("export", "saved", code=1).stderr
    assert "3 streams" in on_all("delete", input="n\n", code=1).stderr
    on_all("delete", "--yes")
    assert "there is no stream" in on_all("forecast", code=2).stderr
    assert cldssm("streams", "--json")["rows"] == 300


def test_incidents_and_streams_are_listed(cldssm, run, server_url, stream):
    values = [50 if step == 900 else step**2 % 7 for step in range(1000)]
    cldssm("ingest", "-", input="load\n" + "\n".join(map(str, values)))
    assert [stream, "load", "900"] in [line.split()[:3] for line in cldssm("anomalies").stdout.splitlines()]
    listing = run("streams", "--url", server_url, "--match", f"{stream}*", "--sort", "attention").stdout
    assert [line.split()[0] for line in listing.splitlines()] == ["stream", stream]
