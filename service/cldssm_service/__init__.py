"""The cldssm service: HTTP API, stores, worker, command line and client."""
