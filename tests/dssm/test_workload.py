import pytest

from cldssm import InvalidInputError, Settings
from cldssm.limits import MAX_TARGETS
from cldssm.settings.workload import check_workload

PAPER = {"preset": "paper"}


@pytest.mark.parametrize(
    ("targets", "model", "training"),
    [
        (MAX_TARGETS, {}, {}),
        (MAX_TARGETS, PAPER, PAPER),
        (3, PAPER, PAPER | {"steps": 20_000}),
        (3, {"shared": 64, "hidden": 128, "encoder": 128}, {"steps": 2000, "members": 32}),
    ],
)
def test_real_use_is_below_the_limit(targets, model, training):
    check_workload(Settings(targets=[f"x{j}" for j in range(targets)], model=model, training=training))


@pytest.mark.parametrize(
    ("training", "kind"),
    [({"steps": 1, "batch": 128, "window": 512, "members": 128}, "memory"), ({"steps": 20_000}, "work")],
)
def test_large_values_together_are_refused_but_remain_valid_settings(training, kind):
    settings = Settings(targets=["x"], model={"shared": 64, "hidden": 128}, training=training)
    with pytest.raises(InvalidInputError, match=f"times the {kind}.*training.batch"):
        check_workload(settings)
