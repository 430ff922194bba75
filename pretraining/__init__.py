"""Makes the combiner's weights from simulated series alone: `python -m pretraining`."""
