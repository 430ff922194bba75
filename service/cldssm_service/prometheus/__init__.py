"""Prometheus in and out: its remote write, and forecasts as gauges."""
