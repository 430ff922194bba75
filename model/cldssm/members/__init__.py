"""The models that each offer candidate forecasts."""
