"""Reads the tables of docs/api.md."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "tests/samples/v1"


def listed(heading):
    """The code spans in each row's second cell, by the first span or the text of its first."""
    page = (ROOT / "docs/api.md").read_text("utf-8")
    section = page.split(f"\n## {heading}\n")[1].split("\n## ")[0]
    rows = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("|")][2:]
    return {(_spans(first) or [first.strip()])[0]: _spans(second) for first, second in rows}


def _spans(cell):
    return re.findall(r"`([^`]+)`", cell)
