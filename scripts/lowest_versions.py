"""Print each dependency of pyproject.toml, pinned to its lower bound."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
bounds = (re.match(r"([\w-]+)(?:\[.*])?>=([\d.]+)", dependency) for dependency in project["dependencies"])
print(*(f"{bound[1]}=={bound[2]}" for bound in bounds if bound))
