"""The route that Telegraf writes to."""

import gzip
from datetime import UTC, datetime

import pytest

from cldssm_service.api.line_protocol import parse_lines
from tests.support.api import START, Api, at, checked

NOW = datetime(2030, 1, 1, tzinfo=UTC)
SECONDS = int(START.timestamp())


def parsed(text, precision="s"):
    found, strays = parse_lines(text, precision, int(NOW.timestamp()) * 10**6)
    return {name: series.records() for name, series in found.items()}, strays + [
        fault for series in found.values() for fault in series.faults
    ]


@pytest.mark.parametrize(
    ("line", "name", "fields"),
    [
        ("cpu,host=a,core=0 idle=9.5,busy=-1e2", "cpu,core=0,host=a", {"idle": 9.5, "busy": -100}),
        ("mem used=12i,free=3u,ok=t,bad=FALSE", "mem", {"used": 12, "free": 3, "ok": 1, "bad": 0}),
        (r'log text="a \"b\", c=1 d",n=1', "log", {"n": 1}),
        ('log text="two\nlines x=2",n=1', "log", {"n": 1}),
        (r"my\ disk,path=/a\,b,k\=y=\  used\ \=\,%=1", r"my\ disk,k\=y=\ ,path=/a\,b", {"used =,%": 1}),
        (r"win,path=C:\dir n=1", r"win,path=C:\dir", {"n": 1}),
    ],
)
def test_a_line_is_read(line, name, fields):
    assert parsed(f"# a comment x=1\n\n{line} {SECONDS}\r\n") == ({name: [{"time": START} | fields]}, [])


@pytest.mark.parametrize(("precision", "zeros"), [("ns", 9), ("us", 6), ("ms", 3), ("s", 0)])
def test_times_follow_the_precision_or_else_the_clock(precision, zeros):
    found, _ = parsed(f"m a=1 {SECONDS * 10**zeros}\nm a=2", precision)
    assert [row["time"] for row in found["m"]] == [START, NOW]


@pytest.mark.parametrize(
    "line", ["m", "m a", "m a=x", "m a=1 soon", 'm a="open', "m ts=1", f"m a=1 {10**18}", "\x00 a=1"]
)
def test_a_faulty_line_costs_only_itself(line):
    found, faults = parsed(f"{line}\ngood a=1 {SECONDS}")
    assert (found["good"], len(faults)) == ([{"time": START, "a": 1}], 1)


def test_long_series_keep_distinct_names():
    found, _ = parsed("\n".join(f"m,label={'x' * 300}{end} a=1" for end in "12"))
    assert [len(name) for name in found] == [200, 200]


def test_telegraf_writes_and_its_faults_show_on_the_stream(http, stream):
    def write(*lines):
        body = gzip.compress(
            "\n".join(f"{stream},path=/ {fields} {(SECONDS + 3600 * hour) * 10**9}" for fields, hour in lines).encode()
        )
        reply = http.post("/api/v2/write?org=o&bucket=b", content=body, headers={"Content-Encoding": "gzip"})
        assert reply.status_code == 204

    api = Api(http, f"{stream},path=/")
    write(("load=1", 0), ('uptime=5i,text="x"', 0))
    write(*((f"load={hour},users=2i", hour) for hour in range(1, 10)))
    state = api.describe()
    assert (state["targets"], state["rows"], state["last_time"]) == (["load", "uptime", "users"], 10, at(9))
    assert state["faults"]["count"] == 0
    api.close()
    write(("load=7", 3), ("load=oops", 10), ("load=1,swap=1", 11))
    state = api.describe()
    assert (state["rows"], state["faults"]["count"]) == (11, 3)
    assert all(word in " ".join(state["faults"]["recent"]) for word in ("closed task", "oops", "swap"))
    assert checked(http.post("/api/v2/write?precision=h"), 422).keys() == {"code", "message", "detail"}
