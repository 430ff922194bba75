"""A regression on the calendar and the controls, whose weights drift."""
