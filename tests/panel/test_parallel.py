import os
import time
from functools import partial

import pytest

from cldssm.parallel import run_jobs


def test_one_worker_is_this_process():
    results = {}
    run_jobs(dict.fromkeys("abc", os.getpid), results.__setitem__, workers=1)
    assert results == dict.fromkeys("abc", os.getpid())


def test_a_worker_takes_the_jobs_that_wait_and_its_error_comes_back(tmp_path):
    def wait_for(path):
        deadline = time.monotonic() + 120
        while not path.exists() and time.monotonic() < deadline:
            time.sleep(0.01)
        return os.getpid()

    results, flag = {}, tmp_path / "flag"
    jobs = {"here": partial(wait_for, flag), "there": os.getpid, "failing": lambda: flag.touch() or 1 / 0}
    with pytest.raises(ZeroDivisionError):
        run_jobs(jobs, results.__setitem__, workers=2)
    assert results["here"] == os.getpid() != results["there"]
