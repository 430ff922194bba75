"""From every candidate, and the evidence of the stream's own trials, to one distribution."""
