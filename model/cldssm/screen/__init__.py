"""What a value passes before the members see it."""
