"""A copy of the embedded store."""

import sqlite3
from contextlib import closing
from pathlib import Path

from cldssm.errors import InvalidInputError
from cldssm_service.store.sqlite.connections import FILE_NAME, available, connect


def back_up(data_dir: Path, folder: Path) -> Path:
    """The copy is one step in one read transaction, so writes neither wait for it nor make it start again."""
    source, target = data_dir / FILE_NAME, folder / FILE_NAME
    if not source.is_file():
        raise InvalidInputError(f"there is no {source}; name the server's folder with --data-dir")
    if any(folder.glob(f"{FILE_NAME}*")):
        raise InvalidInputError(f"{folder} already holds streams; choose a new folder")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = target.with_suffix(".partial")
    try:
        with available(), closing(connect(source)) as original, closing(connect(partial)) as copy:
            original.backup(copy)
        return partial.rename(target)
    except sqlite3.DatabaseError as error:
        raise InvalidInputError(f"{source} is damaged ({error})") from error
    finally:
        partial.unlink(missing_ok=True)
