"""Continual learning over a flat vector of weights. Torch is imported only once a task is learned."""

from collections.abc import Callable

from cldssm.continual.ewc import ElasticWeightConsolidation
from cldssm.continual.lwf import LearningWithoutForgetting
from cldssm.continual.mas import MemoryAwareSynapses
from cldssm.continual.none import FineTuning
from cldssm.continual.protocol import Method, Outcome, Sizes
from cldssm.continual.si import SynapticIntelligence
from cldssm.continual.task import Task
from cldssm.continual.vcl import VariationalBayes

METHODS: dict[str, Callable[[], Method]] = {
    "none": FineTuning,
    "ewc": ElasticWeightConsolidation,
    "mas": MemoryAwareSynapses,
    "si": SynapticIntelligence,
    "lwf": LearningWithoutForgetting,
    "vcl": VariationalBayes,
}

__all__ = ["METHODS", "Method", "Outcome", "Sizes", "Task"]
