"""The network that is trained is the one that serves, and the shipped weights are as good as they were made."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file

from cldssm.combiner.network import Weights, shipped_weights
from cldssm.members.filters.state import QUANTILE_LEVELS
from cldssm.pipeline.model import Model
from cldssm.pipeline.prediction import predict
from cldssm.rows.stepping import Steps
from cldssm.settings import Settings
from cldssm.time.durations import HOUR, Duration
from cldssm.time.grid import Grid
from pretraining.drawing import KINDS, drawn
from pretraining.examples import example
from pretraining.network import Network
from pretraining.stand_in import script_for
from pretraining.training import LEVELS, as_batch, trained
from tests.library.series import daily_wave


def test_the_kernels_give_the_quantiles_of_the_torch_network():
    model = Model.untrained(
        Settings(targets=["y"], controls=["u"], horizon=40), Grid(Duration(micros=HOUR)), kinds=KINDS
    )
    control = np.sin(np.arange(440) / 7)
    values, state = np.column_stack([daily_wave(440) + 4 * control, control]), model.blank_state()
    state.members["stand-in"] = script_for(np.random.default_rng(3), model.setup, values[:, 0])
    model.advance(state, Steps(np.arange(400), values[:400]))
    state.record.cards[:] = 0  # the live correction is no part of the network
    told = example(model, state, values[400:, 1:], values[400:, 0], np.arange(40))
    with torch.no_grad():
        knots = Network.of(shipped_weights())(as_batch({name: array[None] for name, array in told.items()}))[0]
    _, served = predict(model, state, np.arange(400, 440), values[400:, 1:], QUANTILE_LEVELS, "blend")
    np.testing.assert_allclose(served[:, 0], told["origin"][:, :1] + told["origin"][:, 1:] * knots.numpy(), atol=5e-3)


def pinball(network, batch):
    """Each origin's loss, in the size of its past errors."""
    with torch.no_grad():
        miss = batch.truth[..., None] - torch.maximum(network(batch), batch.floor[..., None])
    return (torch.maximum(LEVELS * miss, (LEVELS - 1) * miss).mean(-1) * batch.weight).mean(-1).log1p().mean()


def test_training_beats_the_plain_weighting_on_fresh_simulated_series():
    torch.manual_seed(0)
    examples, fresh = drawn(seed=2**31, series=150, weights=shipped_weights()), Network()
    batch = as_batch(examples)
    plain = pinball(fresh, batch)
    assert pinball(Network.of(shipped_weights()), batch) < 0.91 * plain
    list(trained(fresh, [examples], steps=150, seed=0))
    assert pinball(fresh, batch) < 0.97 * plain


def test_the_command_writes_weights_that_forecast(tmp_path):
    output = tmp_path / "weights.safetensors"
    arguments = ["--seeds=1", "--steps=20", f"--output={output}", f"--examples={tmp_path / 'examples'}"]
    subprocess.run([sys.executable, "-m", "pretraining", *arguments], check=True, cwd=Path(__file__).parents[2])
    model = Model.untrained(
        Settings(targets=["y"], horizon=24), Grid(Duration(micros=HOUR)), weights=Weights(**load_file(output))
    )
    values, state = daily_wave(424), model.blank_state()
    model.advance(state, Steps(np.arange(400), values[:400, None]))
    mean, _ = predict(model, state, np.arange(400, 424), np.empty((24, 0)), QUANTILE_LEVELS, "blend")
    assert np.abs(mean[:, 0] - values[400:]).mean() < 0.5 * values.std()
