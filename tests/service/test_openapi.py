"""Generated requests, valid and invalid, against every route."""

import subprocess
import sys

from tests.support.api import Api, hourly

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def test_schemathesis_finds_no_server_error_and_no_undocumented_answer(start_server, tmp_path):
    # Without a worker, since a generated setting may ask for hours of training.
    server = start_server(no_worker=True)
    with server.client() as http:
        Api(http, "default").ingest(hourly(0, 30, heat=1), controls=["heat"], close=True)
    (tmp_path / "schemathesis.toml").write_text('[parameters]\n"query.wait" = 0\n"body.wait" = 0\n')
    options = ["--checks", CHECKS, "--max-examples", "15", "--seed", "1", "--phases", "examples,fuzzing"]
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options]
    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert run.returncode == 0, run.stdout + run.stderr
    assert "passed" in run.stdout
