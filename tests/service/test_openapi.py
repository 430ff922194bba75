"""Generated requests, valid and invalid, against every route."""

import subprocess
import sys

import pytest

from tests.support.api import Api, hourly
from tests.support.processes import Server

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
NO_WAIT = '[parameters]\n"query.wait" = 0\n"body.wait" = 0\n'
# Random names mostly meet a 404, so a second run keeps to a stream that has rows and a task.
ONE_STREAM = """
"query.stream" = "default"
"body.stream" = "default"
"path.name" = "default"
"path.number" = 1
[[operations]]
include-name = "DELETE /streams/{name}"
enabled = false
"""


@pytest.fixture(scope="module")
def idle_server(tmp_path_factory):
    """Without a worker, since a generated setting may ask for hours of training."""
    with Server(tmp_path_factory.mktemp("server"), no_worker=True) as server:
        with server.client() as http:
            Api(http, "default").ingest(hourly(0, 30, heat=1), controls=["heat"], close=True)
        yield server


@pytest.mark.parametrize("names", [ONE_STREAM, ""], ids=["one stream", "any name"])
def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(idle_server, tmp_path, names):
    (tmp_path / "schemathesis.toml").write_text(NO_WAIT + names)
    options = ["--checks", CHECKS, "--max-examples", "15", "--seed", "1", "--phases", "examples,fuzzing"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{idle_server.url}/openapi.json", *options]
    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "passed" in run.stdout
