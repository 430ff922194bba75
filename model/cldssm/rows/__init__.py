"""Reading rows, reviewing them, holding them until they are learned, and closing their tasks."""
