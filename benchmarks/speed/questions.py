"""Time totals, crossings and samples over HTTP, beside a plain forecast, and how they grow with their size."""

import json

import numpy as np

from benchmarks.serving import TARGETS, Connection, body
from benchmarks.speed.service import show, show_median
from tests.support.processes import Server

ROWS = 4368
ROUNDS = 100
SHAPES = {"one target": {"targets": TARGETS[:1], "controls": []}, "three targets, five controls": {}}
QUESTIONS = {  # each with the question that it is compared to
    "horizon=200": None,
    "horizon=200&aggregate=sum": "horizon=200",
    "horizon=200&aggregate=max&every=PT6H": "horizon=200",
    "horizon=200&above=122": "horizon=200",  # near the wave's top, where only paths can tell
    "horizon=200&explain=true": "horizon=200",
    "horizon=200&samples=100": "horizon=200",
    "horizon=200&samples=1000": "horizon=200&samples=100",
    "horizon=2000&aggregate=sum": "horizon=200&aggregate=sum",
    "horizon=2000&above=122": "horizon=200&above=122",
}


def run(folder):
    with Server(folder) as server, Connection(server.url) as http:
        for number, (shape, settings) in enumerate(SHAPES.items()):
            print(shape)
            http.create(number, auto_close=False, **settings)
            http.call("POST", f"/ingest?stream={number}", body(0, ROWS))
            assert json.loads(http.call("POST", f"/tasks/close?stream={number}&wait=300"))["status"] == "done"
            # In turns, so that all meet the same machine and none is answered from memory.
            turns = [[http.seconds("GET", f"/forecast?stream={number}&{q}") for q in QUESTIONS] for _ in range(ROUNDS)]
            seconds = dict(zip(QUESTIONS, np.median(turns, axis=0), strict=True))
            for question, other in QUESTIONS.items():
                show_median(f"  {question}", seconds[question])
                if other:
                    show(f"    over {other}", seconds[question] / seconds[other], "x")
