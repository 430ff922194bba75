"""Time cldssm beside its peers. Run it on a quiet Linux machine; docs/benchmarks.md says how to install the peers."""

import argparse
import tempfile
from importlib import import_module
from pathlib import Path

PARTS = ["peers", "training", "service", "questions", "scaling", "commands"]

parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; default: all")
parser.add_argument("--tetouan", type=Path, help="the Tetouan file, on which the commands are then timed too")
options = parser.parse_args()
for part in options.parts or PARTS:
    with tempfile.TemporaryDirectory() as folder:
        extra = [options.tetouan] if part == "commands" else []
        import_module(f"benchmarks.speed.{part}").run(Path(folder), *extra)
