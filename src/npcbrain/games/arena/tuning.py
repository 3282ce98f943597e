"""`arena tune`: the script's thresholds, or a style's numbers, by the outcomes of games."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from npcbrain.brain.errors import require_known
from npcbrain.brain.fields import Doubles
from npcbrain.brain.files import write_atomically
from npcbrain.games.arena.evolution import EvolutionStrategy, pace
from npcbrain.games.arena.league.styles import STYLES
from npcbrain.games.arena.rulebook import Bots
from npcbrain.games.arena.series import Series
from npcbrain.games.arena.workers import Map
from npcbrain.progress import progress_bar

Numbers = dict[str, float]
#: How well some numbers do in the game of that number. It also gets those of the opposite nudge.
Score = Callable[[Numbers, Numbers, int], float]

NUDGE, RATE = 0.35, 2.4  # in logarithms
ROUND = 40  # pairs of games
STYLE_STEPS = 4  # per round: a style has few numbers, so a few games tell which way they should go
# Personality would only repeat `join_ratio`, and the rest are facts of the map.
FIXED = ("personality", "camp_interval", "lanes")


def evolve(
    score: Score, start: Numbers, steps: int, pairs: int, seed: int, run: Map
) -> Iterator[Numbers]:
    """The numbers after each step. A pair of games has the same dice, and opposite nudges."""
    search = EvolutionStrategy(np.zeros(len(start)), NUDGE * np.eye(len(start)))
    dice = np.random.default_rng(seed)
    for step in progress_bar("Tuning", range(steps)):
        signs = np.array([search.draw(dice) for _ in range(pairs)])
        games = range(step * pairs, (step + 1) * pairs)
        scores = np.array(list(run(partial(_play_pair, score, start, search, signs), games)))
        search.learn(np.vstack([signs, -signs]), scores.T.ravel(), RATE * pace(step, steps))
        yield _scaled(start, search.numbers)


def tune_script(series: Series, rounds: int, run: Map, file: Path) -> None:
    """By self-play: the script with all its numbers nudged meets the opposite nudge."""
    settings = series.board.rulebook.bots
    start = {name: x for name, x in (*settings.doctrine, *settings.script) if name not in FIXED}
    for numbers in evolve(partial(_self_play, series), start, rounds, ROUND, series.seed, run):
        _save(file, _with_numbers(settings, numbers).model_dump(mode="json"))


def tune_styles(series: Series, styles: Sequence[str], rounds: int, run: Map, file: Path) -> None:
    for style in styles:
        require_known(style, ["all", *STYLES], "style")
    for style in STYLES if "all" in styles else dict.fromkeys(styles):
        score, league = partial(_league_game, series, style), series.b.league
        steps, pairs = rounds * STYLE_STEPS, ROUND // STYLE_STEPS
        for numbers in evolve(score, league[style], steps, pairs, series.seed, run):
            _save(file, league | {style: numbers})
        series = replace(series, b=replace(series.b, league=league | {style: numbers}))


def _scaled(start: Numbers, logs: Doubles) -> Numbers:
    factors = zip(start, np.exp(logs), strict=True)
    return {name: float(f"{start[name] * factor:.3g}") for name, factor in factors}


def _play_pair(
    score: Score, start: Numbers, search: EvolutionStrategy, signs: Doubles, game: int
) -> tuple[float, float]:
    one, other = (_scaled(start, search.nudged(way * signs[game % len(signs)])) for way in (1, -1))
    return score(one, other, game), score(other, one, game)


def _with_numbers(settings: Bots, numbers: Numbers) -> Bots:
    parts = {part: {name: numbers.get(name, x) for name, x in own} for part, own in settings}
    return Bots.model_validate(parts)


def _self_play(series: Series, numbers: Numbers, opposite: Numbers, game: int) -> float:
    a, b = (
        replace(series.b, settings=_with_numbers(series.b.settings, own))
        for own in (numbers, opposite)
    )
    return replace(series, a=a, b=b).play(game).merit


def _league_game(series: Series, style: str, numbers: Numbers, _: Numbers, game: int) -> float:
    """Half of a style's games are against the learned bot, and the rest against all others."""
    others = [name for name in ("scripted", *STYLES) if name != style]
    turn, odd = divmod(game // 2, 2)
    rival = replace(series.b, kind=others[turn % len(others)]) if odd else series.a
    trial = replace(series.b, kind=style, league={style: numbers})
    return replace(series, a=trial, b=rival).play(game).merit


def _save(file: Path, content: dict[str, Any]) -> None:
    text = yaml.safe_dump(content, sort_keys=False, default_flow_style=None, width=100)
    write_atomically(file, f"# Tuned by `npcbrain arena tune`.\n{text}")
