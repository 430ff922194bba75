"""Where a row falls in time: durations, the grid, the calendar and its cycles."""
