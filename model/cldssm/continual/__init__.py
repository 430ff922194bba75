"""Ways to learn a new task without forgetting the old ones."""
