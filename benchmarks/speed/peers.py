"""Learning and forecasting beside River, MLForecast with LightGBM, and Chronos-2. Each gets one core."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from chronos import Chronos2Pipeline
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from river.time_series import SNARIMAX

from benchmarks.serving import Connection
from benchmarks.speed.simulation import STEPS_A_DAY, TASK_ROWS, TETOUAN, Shape, median_seconds, seconds
from tests.support.processes import Server

SHAPES = [TETOUAN, Shape(1, 0), Shape(30, 5)]
HORIZON = 200
BATCH_ROWS, BATCHES = 1000, 10
SINGLE_ROWS = 200
CHRONOS_CONTEXT = 8192


class River:
    """One model for each target."""

    def __init__(self, shape: Shape) -> None:
        self.models = {name: SNARIMAX(p=3, d=0, q=1, m=STEPS_A_DAY, sd=1) for name in shape.settings["targets"]}
        self.controls = shape.settings["controls"]

    def prepared(self, table: pd.DataFrame) -> list[tuple[dict, dict | None]]:
        """Rows as River takes them, made outside the timing."""
        return [(row, {name: row[name] for name in self.controls} or None) for row in table.to_dict("records")]

    def learn(self, rows: list[tuple[dict, dict | None]]) -> None:
        for row, controls in rows:
            for name, model in self.models.items():
                model.learn_one(row[name], controls)

    def forecast(self, future: list[dict] | None) -> list[list[float]]:
        return [model.forecast(HORIZON, future) for model in self.models.values()]


def mlforecast_seconds(shape: Shape, past: pd.DataFrame, future: pd.DataFrame) -> float:
    def long(table: pd.DataFrame) -> pd.DataFrame:
        return table.melt(["time", *shape.settings["controls"]], var_name="unique_id", value_name="y")

    lags, learner = [1, 2, 3, STEPS_A_DAY, 7 * STEPS_A_DAY], LGBMRegressor(verbosity=-1, n_jobs=1)
    model = MLForecast(learner, "10min", lags, date_features=["hour", "dayofweek"])
    model.fit(long(past), time_col="time", static_features=[])
    controls = long(future).drop(columns="y") if shape.controls else None
    return median_seconds(lambda _: model.predict(HORIZON, X_df=controls), range(3))


def chronos_seconds(shape: Shape, past: pd.DataFrame) -> float:
    pipeline, recent = Chronos2Pipeline.from_pretrained("amazon/chronos-2"), past[-CHRONOS_CONTEXT:]
    task = {"target": recent[shape.settings["targets"]].to_numpy(np.float32).T}
    task["past_covariates"] = {name: recent[name].to_numpy(np.float32) for name in shape.settings["controls"]}
    pipeline.predict([task["target"][:, :STEPS_A_DAY]], prediction_length=1)  # the first call sets things up
    return seconds(lambda: pipeline.predict([task], prediction_length=HORIZON))


def body(table: pd.DataFrame) -> bytes:
    return table.to_json(orient="records", date_format="iso", date_unit="s").encode()


def compare(shape: Shape, http: Connection) -> pd.DataFrame:
    end = TASK_ROWS + BATCHES * BATCH_ROWS
    table, river, stream = shape.table(end + HORIZON), River(shape), f"?stream={shape.targets}"
    task, past, future = table[:TASK_ROWS], table[:end], table[end:]
    forecaster = shape.trained(task)
    river.learn(river.prepared(task))
    http.call("PUT", f"/streams/{shape.targets}", json.dumps(shape.settings).encode())
    http.call("POST", f"/ingest{stream}", body(task))
    assert json.loads(http.call("POST", f"/tasks/close{stream}&wait=600"))["published"]

    def in_turns(batch: pd.DataFrame) -> tuple[float, float, float]:
        served = http.seconds("POST", f"/ingest{stream}", body(batch))
        return seconds(forecaster.observe, batch), served, seconds(river.learn, river.prepared(batch))

    def after_a_row(row: int) -> float:
        http.call("POST", f"/ingest{stream}", body(future[row : row + 1]))
        return http.seconds("GET", f"/forecast{stream}&horizon={HORIZON}")

    batches = [table[first : first + BATCH_ROWS] for first in range(TASK_ROWS, end, BATCH_ROWS)]
    observe, ingest, learn = np.median([in_turns(batch) for batch in batches], axis=0)
    given = future[shape.settings["controls"]] if shape.controls else None
    ours = median_seconds(lambda _: forecaster.forecast(HORIZON, controls=given), range(100))
    theirs = median_seconds(river.forecast, [given.to_dict("records") if shape.controls else None] * 20)
    served = np.median([after_a_row(row) for row in range(SINGLE_ROWS)])
    rows = {
        "1,000 rows, observe / River": (observe, learn),
        "1,000 rows, /ingest / River": (ingest, learn),
        "forecast, library / River": (ours, theirs),
        "forecast, HTTP / MLForecast": (served, mlforecast_seconds(shape, past, future)),
        "forecast, HTTP / Chronos-2": (served, chronos_seconds(shape, past)),
    }
    result = 1000 * pd.DataFrame(rows, index=["cldssm, ms", "peer, ms"]).T
    return result.assign(ratio=result["peer, ms"] / result["cldssm, ms"])


def run(folder: Path) -> None:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    with Server(folder, stream_defaults={}) as server:
        for shape in SHAPES:
            with Connection(server.url) as http:
                print(shape, compare(shape, http).round(2).to_string(), sep="\n", flush=True)
    torch.set_num_threads(threads)
