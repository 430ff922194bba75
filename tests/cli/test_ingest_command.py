import pandas as pd
import pytest


@pytest.fixture
def ingest(run, server_url, stream):
    def send(frame, *options, name=stream, **checks):
        frame.to_csv("file.csv", index=False)
        return run("ingest", "file.csv", "--url", server_url, "--stream", name, *options, **checks)

    return send


@pytest.fixture
def info(run, server_url):
    return lambda name: run("streams", "--url", server_url, "--stream", name, "--json")


def test_a_counter_is_declared_with_the_stream(ingest, info, stream, load):
    ingest(load[:30].assign(meter=load["load"].cumsum()), "--target", "heat", "--counter", "meter")
    assert (info(stream)["targets"], info(stream)["counters"]) == (["heat", "meter"], ["meter"])
    assert "the counters ['meter']" in ingest(load[:30], "--counter", "heat", code=1).stderr


def test_the_next_file_needs_no_options_and_its_new_series_gets_the_same_roles(ingest, info, stream, load):
    table = load.assign(flow=[1.5, 2.5, 3.5, 4.5, 5.5, "fault"] * 50)
    ingest(table[:30].assign(unique_id="old"), "--target", "load", "--control", "heat", "--timezone", "Asia/Tokyo")
    both = pd.concat([table[:40].assign(unique_id="new"), table[30:40].assign(unique_id="old")])
    answer = ingest(both, "--json")
    assert (answer["accepted"], answer["rejected"]) == (50, 0)
    new = info(f"{stream}/new")
    assert (new["targets"], new["controls"], new["timezone"]) == (["load"], ["heat"], "Asia/Tokyo")


def test_a_file_without_times_counts_once(ingest, info, stream, load):
    parts = (load[:30], load[:30], load[30:50], load[:1], load[:1])
    answers = [ingest(part[["load"]], "--json") for part in parts]
    assert [(one["accepted"], one["duplicate"]) for one in answers] == [(30, 0), (0, 30), (20, 0), (1, 0), (1, 0)]
    assert info(stream)["rows"] == 52


def test_a_new_stream_starts_like_another(ingest, info, stream, load):
    ingest(load[:100], "--control", "heat", "--timezone", "Asia/Tokyo")
    ingest(load[100:103], "--like", stream, name=f"{stream}-new")
    new = info(f"{stream}-new")
    assert (new["controls"], new["timezone"], new["rows"]) == (["heat"], "Asia/Tokyo", 3)
