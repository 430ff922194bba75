"""Runs the `python` and `sh` blocks of the README and of every docs page, in order, against a live server.

A block that cannot run here, like one that starts a server, is fenced as `bash` or `py` instead.
"""

import re
import subprocess
import sys
import textwrap
from pathlib import Path
from urllib.parse import quote

import numpy as np
import pandas as pd
import pytest

from tests.support.processes import Server

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)
DOCUMENTED_URL = re.compile(r"(http://)?(127\.0\.0\.1|localhost):8000")
SHELL_PRELUDE = f"""
set -euo pipefail
curl() {{ command curl --fail-with-body --no-progress-meter --noproxy '*' "$@"; }}
cldssm() {{ '{sys.executable}' -m cldssm_service.cli "$@"; }}
python() {{ '{sys.executable}' "$@"; }}
"""


def examples(page):
    blocks = FENCE.findall(page.read_text(encoding="utf-8"))
    return [(language, textwrap.dedent(code)) for _, language, code in blocks if language in ("python", "sh")]


def write_load_csv(folder):
    """The file that the examples call load.csv."""
    hours, random = np.arange(600), np.random.default_rng(0)
    temperature = 8 + 4 * np.sin((hours - 9) * np.pi / 12) + random.normal(size=600)
    load = 60 + 12 * np.sin((hours - 7) * np.pi / 12) - temperature + random.normal(size=600)
    frame = pd.DataFrame({"load": load, "temperature": temperature}, pd.date_range("2024-01-01", periods=600, freq="h"))
    frame.round(2).to_csv(folder / "load.csv", index_label="time")


@pytest.fixture(scope="module")
def docs_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("docs-server")) as server:
        yield server


@pytest.fixture
def empty_server_url(docs_server):
    with docs_server.client() as http:
        for stream in http.get("/streams").json()["streams"]:
            http.delete(f"/streams/{quote(stream['name'], safe='')}").raise_for_status()
    return docs_server.url


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, empty_server_url, tmp_path, monkeypatch):
    write_load_csv(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CLDSSM_URL", empty_server_url)
    names = {"__name__": "example"}
    for language, documented in examples(page):
        code = DOCUMENTED_URL.sub(empty_server_url, documented)
        if language == "python":
            exec(compile(code, f"an example of {page.name}", "exec"), names)
        else:
            shell = subprocess.run(["bash", "-c", SHELL_PRELUDE + code], capture_output=True, text=True, timeout=600)
            assert shell.returncode == 0, f"{documented}\n{shell.stdout}\n{shell.stderr}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", FENCE.sub("", page.read_text(encoding="utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    text = FENCE.sub("", page.read_text(encoding="utf-8"))
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
