"""Logs as one JSON object a line, on standard error."""

import logging

from pythonjsonlogger.json import JsonFormatter

TALKATIVE = ("docket", "numba", "uvicorn")


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler()
    names = {"levelname": "level", "name": "logger"}
    handler.setFormatter(JsonFormatter(["levelname", "name", "message"], rename_fields=names, timestamp="time"))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)
    for name in TALKATIVE:
        logging.getLogger(name).setLevel(logging.WARNING)
