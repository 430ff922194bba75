"""The network's sizes and how it is trained. Importing this does not import torch."""

from pydantic import BaseModel, ConfigDict


class ModelSettings(BaseModel):
    """The shape of the deep state-space model."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class TrainingSettings(BaseModel):
    """How each task is learned."""

    model_config = ConfigDict(extra="forbid", frozen=True)
