"""The deep state-space model, its ensemble Kalman filter and its training."""
