"""One step for each released format, which brings a saved state to the next one."""
