"""The members that learn on every row: seasonal profiles, an autoregression and a Kalman-filtered regression."""
