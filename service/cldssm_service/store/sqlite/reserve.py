"""Room on the disk that is set aside, since even deleting needs some."""

import os
import shutil
from pathlib import Path

from cldssm_service.limits import MEBIBYTE

RESERVE_BYTES = 32 * MEBIBYTE
LEAST_FREE_BYTES = 4 * MEBIBYTE


class Reserve:
    """A file that is given up when the disk is nearly full. While it is gone, every process holds the store full."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def keep(self) -> bool:
        """Give the room up or take it back, as the disk allows. True if it is held."""
        free, held = shutil.disk_usage(self._path.parent).free, self._path.exists()
        if free < (LEAST_FREE_BYTES if held else RESERVE_BYTES + 2 * LEAST_FREE_BYTES):
            self.release()
            return False
        return held or self._take()

    def release(self) -> None:
        self._path.unlink(missing_ok=True)

    def _take(self) -> bool:
        try:
            with self._path.open("wb") as file:
                if hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), 0, RESERVE_BYTES)
                else:
                    file.write(bytes(RESERVE_BYTES))
        except OSError:
            self.release()
            return False
        return True
