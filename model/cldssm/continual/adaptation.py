"""How much of the past is left when a task begins."""

from typing import Literal, NamedTuple

from cldssm.continual.gaussian import Gaussian, diffuse, forget

Kind = Literal["none", "forgetting", "ou"]


class Adaptation(NamedTuple):
    kind: Kind = "none"
    retention: float = 1.0

    @classmethod
    def after(cls, kind: Kind, half_life: float, observed: float, unobserved: float = 0) -> "Adaptation":
        """Time without data counts for at most one half-life, so that an outage cannot erase a model."""
        elapsed = observed + min(max(unobserved, 0), half_life)
        return cls(kind, 1.0 if kind == "none" else 0.5 ** (elapsed / half_life))

    def apply(self, posterior: Gaussian, prior: Gaussian) -> Gaussian:
        if self.retention == 1:
            return posterior
        return (diffuse if self.kind == "ou" else forget)(posterior, prior, self.retention)
