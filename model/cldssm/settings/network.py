"""The network's sizes and how it is trained. Importing this does not import torch."""

from typing import Any, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator


class _WithPreset(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
    PAPER: ClassVar[dict[str, Any]]

    preset: Literal["default", "paper"] = Field("default", description="`paper` changes the defaults of the rest.")

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        return cls.PAPER | given if isinstance(given, dict) and given.get("preset") == "paper" else given


class ModelSettings(_WithPreset):
    """The shape of the deep state-space model."""

    PAPER = {"calendar": False, "modulated": False, "localised": False}

    shared: int = Field(6, ge=0, le=64, description="Latent coordinates beside the two of each target.")
    hidden: int = Field(16, ge=1, le=128, description="Hidden units of the transition.")
    encoder: int = Field(48, ge=1, le=128, description="Units in each of the encoder's two layers.")
    members: int = Field(32, ge=8, le=256, multiple_of=8, description="Members of the live ensemble.")
    calendar: bool = Field(True, description="Whether the network sees the time of day, week and year.")
    modulated: bool = Field(True, description="Whether the encoder shifts and scales the observation.")
    localised: bool = Field(True, description="Whether a target leaves other targets' coordinates alone.")


class TrainingSettings(_WithPreset):
    """How each task is learned."""

    PAPER = {
        "learning_rate": 0.005,
        "batch": 32,
        "window": 50,
        "tail": 0,
        "likelihood": "gaussian",
        "weight_decay": 0.0,
    }

    steps: int | None = Field(None, ge=1, le=20_000, description="Adam steps per task. By default set by its rows.")
    learning_rate: float = Field(0.02, gt=0, le=1, description="Adam's largest rate.")
    weight_decay: float = Field(0.1, ge=0, le=1, description="Decoupled, as in AdamW.")
    batch: int = Field(8, ge=1, le=128, description="Windows per step.")
    window: int = Field(32, ge=2, le=512, description="Rows of a window that are assimilated.")
    tail: int = Field(64, ge=0, le=512, description="Rows after those that are only scored; at most the horizon.")
    members: int = Field(16, ge=2, le=128, description="Members of the ensemble in training.")
    likelihood: Literal["student", "gaussian"] = "student"
    weight: float | None = Field(None, ge=0, le=1e9, description="The method's weight, in place of its default.")
    half_life: float = Field(20_000, ge=1, description="Steps of stream time in which adaptation halves the past.")
