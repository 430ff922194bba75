"""A fixed bank of small filters that follow each target by itself."""
