"""From a question to its answer: which steps are meant, and the paths behind totals, peaks and thresholds."""
