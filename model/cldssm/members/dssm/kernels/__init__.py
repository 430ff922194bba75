"""The compiled loops of the deep model, and their hand-written adjoints."""
