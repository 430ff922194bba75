"""The same model in plain torch: the oracle of the tests and the baseline of the speed benchmark."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import one_hot, pad, softsign

from cldssm.compiled.simd import WIDTH
from cldssm.members.dssm import architecture, stages
from cldssm.members.dssm.kernels import parts
from cldssm.members.dssm.kernels.encoder import SEASON_HEIGHT, YEAR_DAYS
from cldssm.members.dssm.kernels.live import NOISE_DRAWS
from cldssm.members.dssm.network import Network, Prediction


class Dynamics(NamedTuple):
    rate: torch.Tensor
    process_noise: torch.Tensor
    observation_noise: torch.Tensor
    inner: torch.Tensor
    outer: torch.Tensor
    reach: torch.Tensor  # [target, latent], 1 where the target's observation updates the coordinate


def filter_step(model, state, drive, noise, observed, present):
    """`state` is [window, member, latent]. `observed` and `present` are [window, target], or None in the tail."""
    hidden, members = model.inner.shape[1], state.shape[1]
    goal = drive[:, None, hidden:] + softsign(drive[:, None, :hidden] + state @ model.inner) @ model.outer
    state = state + model.rate * (goal - state) + model.process_noise * noise
    means, variances = [], []
    for j in range(len(model.reach)):
        seen = state[..., 2 * j] + state[..., 2 * j + 1]
        mean = seen.mean(1)
        anomalies = seen - mean[:, None]
        noise_variance = model.observation_noise[0, j] ** 2
        variance = anomalies.square().sum(1) / (members - 1) + noise_variance
        if observed is not None:
            covariance = (state * anomalies[..., None]).sum(1) / (members - 1)
            gain = covariance * model.reach[j] * (present[:, j] / variance)[:, None]
            share = 1 / (1 + (noise_variance / variance).sqrt())
            move = (observed[:, j] - mean)[:, None] - share[:, None] * anomalies
            state = state + gain[:, None] * move[..., None]
        means.append(mean)
        variances.append(variance)
    return state, torch.stack(means, 1), torch.stack(variances, 1)


def run_filter(model, state, drives, noise, observed, present, step=filter_step):
    """The first axis of the inputs is the step. Gives the predictive mean and variance [window, step, target]."""
    rows = [*zip(observed.unbind(), present.unbind(), strict=True), *[(None, None)] * (len(drives) - len(observed))]
    outputs = []
    for drive, shock, row in zip(drives.unbind(), noise.unbind(), rows, strict=True):
        state, *moments = step(model, state, drive, shock, *row)
        outputs.append(moments)
    return [torch.stack(moment, 1) for moment in zip(*outputs, strict=True)]


def matrices(shape, weights, count=None):
    return [weights[at : at + rows * columns].view(rows, columns) for at, rows, columns in shape.layout[:count]]


def dynamics(shape, constrained):
    reach = one_hot(torch.from_numpy(shape.reach), shape.latent).sum(1).to(constrained.dtype)
    return Dynamics(*matrices(shape, constrained, parts.ENCODER_IN), reach)


def noise_of(shape, members, draws, dtype):
    """The kernels' noise for `draws` [block, step], as [step, window, member, latent]."""
    table = stages.noise_table(members, shape.latent, False, dtype)
    picked = table[:, draws[..., None] + np.arange(shape.latent)].transpose(2, 1, 4, 0, 3)
    return torch.from_numpy(picked.reshape(draws.shape[1], -1, members, shape.latent))


def features(shape, days, controls, season=1):
    daily, weekdays, yearly, seasons = shape.calendar

    def harmonics(turns, count):
        angles = 2 * math.pi * (turns[..., None] - 0.5) * torch.arange(1, count + 1)
        return torch.stack([angles.sin(), angles.cos()], -1).flatten(-2)

    week = one_hot(days.floor().long() % 7, 7)[..., :weekdays]
    columns = [torch.ones_like(days)[..., None], controls, harmonics(days, daily), week]
    apart = (days[..., None] / YEAR_DAYS - torch.arange(seasons) / max(seasons, 1) + 0.5) % 1 - 0.5
    bumps = SEASON_HEIGHT * season * (1 - seasons * apart.abs()).relu()
    return torch.cat([*columns, harmonics(days / YEAR_DAYS, yearly), bumps], -1)


def positive(raw):
    return raw.asinh().exp()


class EagerNetwork(Network):
    """Stands in for the network in training, with the same noise."""

    def predict(self, weights, windows, seed):
        return self(torch.from_numpy(weights), windows, seed)

    def forward(self, weights, windows, seed):
        shape, (count, steps) = self.shape, windows["days"].shape
        matrix = matrices(shape, weights)
        drives, offset, scale = self._encode(matrix, windows)
        context = int(windows["context"].max())
        targets = torch.from_numpy(windows["targets"][:, :context])
        present = ~targets.isnan() & torch.from_numpy(np.arange(context) < windows["context"][:, None])[..., None]
        observed = (targets.nan_to_num() - offset[:, :context]) / scale[:, :context] * present
        mean, deviation = self._recognise(matrix, observed, present)
        draws = np.random.default_rng(seed).integers(0, NOISE_DRAWS, (-(-count // WIDTH), steps + 1))
        noise = noise_of(shape, self.settings.members, draws, weights.detach().numpy().dtype)[:, :count]
        model = dynamics(shape, architecture.SMALLEST_FRACTION + (architecture.LOGIT_GAIN * weights).sigmoid())
        model = model._replace(
            observation_noise=model.observation_noise + architecture.SMALLEST_OBSERVATION_NOISE,
            inner=matrix[parts.TRANSITION_IN],
            outer=matrix[parts.TRANSITION_OUT],
        )
        first = mean[:, None] + deviation[:, None] * noise[0]
        inputs = drives.transpose(0, 1), noise[1:], observed.transpose(0, 1), present.transpose(0, 1)
        level, variance = run_filter(model, first, *inputs)
        start = torch.distributions.Normal(mean, deviation)
        divergence = torch.distributions.kl_divergence(start, torch.distributions.Normal(0, 1)).sum(1)
        return Prediction(offset + scale * level, scale.square() * variance, divergence)

    def _encode(self, matrix, windows):
        shape = self.shape
        season = torch.as_tensor(windows.get("season", 1)).reshape(-1, 1, 1)
        inputs = features(shape, torch.from_numpy(windows["days"]), torch.from_numpy(windows["controls"]), season)
        inputs = inputs.to(matrix[0].dtype)
        hidden = (inputs @ matrix[parts.ENCODER_IN]).relu()
        hidden = (hidden @ matrix[parts.ENCODER_MIDDLE] + matrix[parts.ENCODER_BIAS]).relu()
        out = hidden @ matrix[parts.ENCODER_OUT] + inputs[..., : 1 + shape.controls] @ matrix[parts.ENCODER_DIRECT]
        offset, raw_scale = (out[..., shape.transition_drives :] * shape.settings.modulated).chunk(2, -1)
        return out[..., : shape.transition_drives], offset, positive(raw_scale)

    def _recognise(self, matrix, observed, present):
        rows = stages.RECOGNITION_ROWS
        inputs = pad(pad(torch.cat([observed, present], -1), (0, 0, 0, rows))[:, :rows], (0, 1), value=1)
        hidden = inputs.new_zeros(len(inputs), architecture.RECOGNITION_UNITS)
        for row in reversed(inputs.unbind(1)):
            hidden = softsign(row @ matrix[parts.RECOGNITION_IN] + hidden @ matrix[parts.RECOGNITION_LOOP])
        mean, raw = (hidden @ matrix[parts.RECOGNITION_OUT]).chunk(2, -1)
        return mean, stages.FIRST_DEVIATION * positive(raw)
