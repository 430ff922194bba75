"""A backtest in words, as JSON and as one self-contained HTML page."""
