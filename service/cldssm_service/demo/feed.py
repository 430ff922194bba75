"""Send the simulated stream to a server, as any client would."""

from cldssm_service.client import Client
from cldssm_service.demo.simulation import CONTROLS, DAY, REGIME_ROWS, TARGETS, regime_at, simulate

STREAM = "simulated site"
HORIZON = 3 * DAY
HISTORY_ROWS = 3 * REGIME_ROWS + 8 * DAY  # three tasks to learn, and an open one to look at


def send_history(client: Client) -> None:
    client.put_stream(STREAM, TARGETS, controls=CONTROLS, step="PT1H", horizon=HORIZON, auto_close=False)
    for first in range(0, HISTORY_ROWS, REGIME_ROWS):
        send_rows(client, first, min(first + REGIME_ROWS, HISTORY_ROWS))


def send_rows(client: Client, first: int, end: int) -> None:
    """Rows of one regime, and the weather ahead. The regime names the task, so a new one closes the last."""
    client.ingest(simulate(first, end), STREAM, controls=CONTROLS, task=regime_at(first).name)
    client.store_controls(simulate(end, end + 2 * HORIZON)[["time", *CONTROLS]], STREAM)
