"""Online forecasting with a continual-learning deep state-space model."""
