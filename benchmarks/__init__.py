"""Long runs that measure accuracy and speed. Each is run as `python -m benchmarks.NAME`."""
