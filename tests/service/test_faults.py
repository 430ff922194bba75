import json
import subprocess
import sys


def test_a_short_fault_run_passes_its_audit_on_both_stores(pytestconfig):
    command = [sys.executable, "-m", "benchmarks.faults", "--kills", "10"]
    run = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert run.returncode == 0, run.stderr
    redis, sqlite = map(json.loads, run.stdout.splitlines())
    assert (redis["kills"], sorted(sqlite["kills"])) == ({"api": 4, "worker": 4, "redis": 2}, ["api", "worker"])
    assert redis["tasks"] > 0 < sqlite["tasks"]
