"""One step for each released format, which brings a saved state to the next one."""

from typing import Any

from cldssm.arrays import Arrays
from cldssm.storage.archive import FORMAT_VERSION
from cldssm.storage.migrations import from_1

STEPS = {1: from_1.migrate}


def migrated(header: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    for version in range(header["format"], FORMAT_VERSION):
        header, arrays = STEPS[version](header, arrays)
    return header, arrays
