"""A tournament as a picture: who beats whom, beside the ratings."""

from __future__ import annotations

import io
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from npcbrain.brain.files import write_atomically

ROW, COLUMN, CHART, MARGIN, TOP = 44, 92, 380, 24, 116  # pixels
INK, FAINT, PAPER = (34, 38, 46), (120, 126, 136), (255, 255, 255)
WON, LOST = (66, 135, 200), (226, 128, 66)


def draw(summary: dict[str, Any], path: Path) -> None:
    teams = summary["teams"]
    fonts = {size: ImageFont.load_default(size) for size in (15, 18, 22)}
    left = 2 * MARGIN + int(max(fonts[18].getlength(team["name"]) for team in teams))
    chart, bottom = left + COLUMN * len(teams) + 2 * MARGIN, TOP + ROW * len(teams)
    image = Image.new("RGB", (max(chart + CHART + 3 * MARGIN, 900), bottom + 2 * MARGIN), PAPER)
    pen = ImageDraw.Draw(image)

    def write(x: float, y: float, text: str, size: int, anchor: str, faint: bool = False) -> None:
        pen.text((x, y), text, FAINT if faint else INK, fonts[size], anchor)

    write(MARGIN, 30, f"The league, at {summary['games']} games per pairing", 22, "lm")
    about = "The share that each row won against each column. Its worst case is framed."
    write(MARGIN, 60, about, 15, "lm", faint=True)
    write(chart + CHART / 2, TOP - 18, "Elo rating and 95% interval", 15, "mm")
    reach = max(abs(end) for team in teams for end in team["interval"])
    pen.line((chart + CHART / 2, TOP, chart + CHART / 2, bottom), (215, 218, 224))
    write(chart + CHART / 2, bottom + 14, "0", 15, "mm", faint=True)
    for row, team in enumerate(teams):
        y = TOP + ROW * (row + 0.5)
        write(left - MARGIN / 2, y, team["name"], 18, "rm")
        write(left + COLUMN * (row + 0.5), TOP - 18, team["name"].split(":")[-1][:10], 15, "mm")
        for column, other in enumerate(teams):
            if result := team["against"].get(other["name"]):
                x, worst = left + COLUMN * column, other["name"] == team["worst"]["opponent"]
                box = x + 1, y - ROW / 2 + 1, x + COLUMN - 2, y + ROW / 2 - 2
                pen.rectangle(box, _colour(result["share"]), INK if worst else None, 2)
                write(x + COLUMN / 2, y, f"{result['share']:.0%}", 18, "mm")
        low, high = (chart + CHART / 2 * (1 + end / reach) for end in team["interval"])
        pen.line((low, y, high, y), FAINT, 3)
        pen.ellipse(((low + high) / 2 - 5, y - 5, (low + high) / 2 + 5, y + 5), INK)
        write(high + 10, y, f"{team['rating']:.0f}", 15, "lm")
    file = io.BytesIO()
    image.save(file, "PNG", optimize=True)
    write_atomically(path, file.getvalue())


def _colour(share: float) -> tuple[int, ...]:
    """Pale at an even score."""
    full, strength = WON if share > 0.5 else LOST, 0.08 + 1.5 * abs(share - 0.5)
    return tuple(round(255 + (channel - 255) * strength) for channel in full)
