"""Weights and intervals for the members, learned from the forecasts that a stream issues itself."""
