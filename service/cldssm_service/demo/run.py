"""Run the server and the feed side by side, and leave nothing behind."""

import logging
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event, Thread

from cldssm_service.client import Client, ServiceError, UnavailableError
from cldssm_service.config import ServerConfig
from cldssm_service.demo.feed import HISTORY_ROWS, send_history, send_rows
from cldssm_service.errors import StartupError
from cldssm_service.server import serve

HOST = "127.0.0.1"
ROW_SECONDS = 1.0
POLL_SECONDS = 0.2

log = logging.getLogger(__name__)


def run_demo(port: int, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` gets the dashboard's address once there is something to see."""
    port, stop = _free_port(port), Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):  # so that the store is removed also if one comes during the start
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), _interrupt)
    with suppress(KeyboardInterrupt), TemporaryDirectory(prefix="cldssm-demo-") as folder:
        # Built without the CLDSSM_* variables, which may name a real store.
        config = ServerConfig.model_construct(host=HOST, port=port, data_dir=Path(folder), log_level="error")
        Thread(target=_feed, args=(f"http://{HOST}:{port}", announce, stop), daemon=True).start()
        try:
            serve(config)
        finally:
            stop.set()


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt


def _free_port(port: int) -> int:
    """Checked before the feed starts, so that it never writes to another server."""
    try:
        with socket.create_server((HOST, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise StartupError(f"cannot listen on port {port} ({error.strerror}); leave out --port") from None


def _feed(url: str, announce: Callable[[str], None], stop: Event) -> None:
    with Client(url) as client:
        while not stop.wait(POLL_SECONDS):
            with suppress(UnavailableError):  # the server is still starting
                send_history(client)
                announce(url)
                break
        row = HISTORY_ROWS
        while not stop.wait(ROW_SECONDS):
            try:
                send_rows(client, row, row + 1)
            except ServiceError as error:  # the user may have changed the stream
                log.error("a simulated row was refused", extra={"cause": str(error)})
            row += 1
