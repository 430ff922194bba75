"""The live model: what happens to every row, and how a forecast is put together."""
