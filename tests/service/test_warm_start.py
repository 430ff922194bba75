"""No request waits for a compilation, and the API does without torch. Only a fresh process can show either."""

import gc
import subprocess
import sys
from pathlib import Path

from numba.core.dispatcher import Dispatcher

from cldssm_service.warming import warm_process
from tests.support.api import Api, hourly
from tests.support.in_process import InProcess


def test_requests_load_no_kernel_and_no_torch(api, tmp_path, pytestconfig):
    api.put(controls=["heat"], counters=["load"], country="DE", method="vcl")
    api.learn(hourly(0, 200, heat=1))
    (tmp_path / "trained").write_bytes(api.export())
    command = [sys.executable, "-m", "tests.service.test_warm_start", tmp_path]
    run = subprocess.run(command, capture_output=True, text=True, cwd=pytestconfig.rootpath)
    assert run.stdout.split() == ["kernels:", "torch:", "False"], run.stderr


def loaded_kernels():
    gc.unfreeze()
    kernels = [one for one in gc.get_objects() if issubclass(type(one), Dispatcher)]
    return {f"{kernel.__name__}{types}" for kernel in kernels for types in kernel.signatures}


def use(api, first, **more):
    for rows in (hourly(first, first + 1, **more), hourly(first + 1, first + 50, **more)):
        api.ingest(rows)
        for horizon in (1, 300):
            api.forecast(horizon=horizon, level=95)
    api.ingest(hourly(first + 20, first + 21, load=None, **more) + hourly(first + 21, first + 22, load=7, **more))
    api.ingest(hourly(first + 5000, first + 5001, **more), close=True)
    api.describe()
    api.http.get(f"{api.path}/history").raise_for_status()


def main(folder):
    warm_process(training=False)
    warm = loaded_kernels()
    with InProcess(data_dir=folder) as service:
        trained = Api(service.http, "trained")
        trained.import_((folder / "trained").read_bytes())
        use(trained, 200, heat=2)
        trained.forecast(component="dssm", controls=[{"heat": 1}])
        trained.forecast(context=hourly(0, 30, heat=1), component="blend")
        use(Api(service.http, "new"), 0)
    print("kernels:", *loaded_kernels() - warm, "torch:", "torch" in sys.modules)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
