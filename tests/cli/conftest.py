import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from cldssm_service.cli import app


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a command in an empty folder, and checks its exit code. With --json it gives the parsed output."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, code=0, **options):
        result = CliRunner().invoke(app, [str(argument) for argument in arguments], catch_exceptions=False, **options)
        assert result.exit_code == code, result.output
        return json.loads(result.stdout) if "--json" in arguments else result

    return invoke


@pytest.fixture
def load(tmp_path):
    """load.csv: 300 hours of a daily cycle, with a control."""
    random = np.random.default_rng(0)
    hours, heat = np.arange(300), random.normal(size=300)
    frame = pd.DataFrame({"time": pd.date_range("2024-01-01", periods=300, freq="h"), "heat": heat.round(2)})
    frame["load"] = (10 + 3 * np.sin(hours * np.pi / 12) + heat + 0.1 * random.normal(size=300)).round(2)
    frame.to_csv(tmp_path / "load.csv", index=False)
    return frame
