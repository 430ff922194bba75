"""The server's own worker. Its options come on standard input, and it stops when that closes, even if by a kill."""

import os
import signal
import sys
import threading

from cldssm_service.config import ServerConfig
from cldssm_service.worker import work_until_stopped


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)  # a read of sys.stdin would hold a lock that the exit needs
    signal.raise_signal(signal.SIGTERM)


signal.signal(signal.SIGINT, signal.SIG_DFL)
config = ServerConfig.model_validate_json(sys.stdin.readline())
threading.Thread(target=_stop_with_parent, daemon=True).start()
work_until_stopped(config)
