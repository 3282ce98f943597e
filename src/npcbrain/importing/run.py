"""An import from top to bottom: a policy, saved weights or a brain in, a run folder out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from npcbrain.audit.changes import changes
from npcbrain.audit.coverage import examples_of
from npcbrain.audit.space import Space
from npcbrain.brain.brain import Brain
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.limits import MAX_NAME_LENGTH
from npcbrain.brain.storage import TASK_FILE
from npcbrain.brain.unbounded import UNBOUNDED, is_unbounded, usual
from npcbrain.envs import game_name, kept_kwargs, open_game
from npcbrain.export.origin import is_generic, with_origin
from npcbrain.importing.folder import CARRIED, carry, check_folder, origin_for
from npcbrain.importing.weights import import_weights
from npcbrain.results import Imported
from npcbrain.tasks.task import TASK_SUFFIXES, Task, folder_name, load_task, make_task
from npcbrain.training.repair import meet_expectations
from npcbrain.training.run_folder import Run, save

if TYPE_CHECKING:
    from npcbrain.envs.game import Game

_COPIES = 20  # of a game, which play side by side
_COMPARED = 10_000  # states
_SUSPECTS = (
    "If the policy played better in training, it is not fed as it was then. Check the pairing, and "
    "if its inputs were normalised, give each its `mean` and `deviation` in a --task."
)


@dataclass(frozen=True)
class Request:
    """The command's arguments."""

    source: Path
    out: Path | None = None
    task: Path | None = None
    outputs: Sequence[str] = ()
    kind: str | None = None
    brain: Path | None = None
    env: str | None = None
    kwargs: Mapping[str, Any] = field(default_factory=dict)  # of the game
    shrink: bool = False
    states: Path | None = None
    keep: float | None = None
    episodes: int | None = None
    seed: int = 0


class _Made(NamedTuple):
    brain: Brain
    about: dict[str, Any]  # for `metrics.json`
    files: dict[str, bytes]  # to lie beside it
    warnings: list[str]


def run_import(request: Request, tell: Callable[[str], None]) -> Run:
    start = _task(request) if _is_policy(request) else Brain.load(request.brain or request.source)
    stamp = f"{datetime.now():%Y-%m-%d_%H-%M-%S-%f}"
    folder = request.out or Path("outputs", folder_name(start.name), stamp)
    check_folder(folder, start.path if isinstance(start, Brain) else None, request.task)

    if isinstance(start, Brain) and request.shrink:
        start.record.require_no_lists("be shrunk. Train it again with a smaller model.items")
    with _opened(request, start) as game:
        if isinstance(start, Task):
            if start.lists or (game and game.fields):
                raise UserError("An imported policy takes a fixed row of numbers, and no list.")
            made = _from_policy(request, start, game, folder)
        else:
            made = _from_brain(request, start)
        brain, shrunk = made.brain, None
        if request.shrink:
            brain, shrunk = _shrink(brain, request, game, tell)
        brain, proofs, repair = met = meet_expectations(brain.record)
        played = _score(brain, request, game) if game else {}
    if isinstance(start, Task) and played.get("verdict"):
        played["verdict"] += f" {_SUSPECTS}"

    record, warnings = brain.record, made.warnings + met.warnings
    if request.env and request.kwargs:  # for `evaluate`
        notes = {"game": game_name(request.env), "env_kwargs": request.kwargs}
        record = record.model_copy(update={"settings": record.settings | {"play": notes}})
    if loose := [spec.name for spec in record.inputs if is_unbounded(spec)]:
        warnings.append(
            f"No range is known for {listing(loose, 6)}, so the audit and the report try values up "
            f"to ±{UNBOUNDED:,.0f}. Give each a `min` and `max` in a --task."
        )
    about = {"file": str(request.source)} | made.about
    result = Imported(
        imported=about,
        weights=record.weight_count,
        sample=record.sample,
        **played,
        proofs=proofs,
        repair=repair,
        shrunk=shrunk,
        warnings=warnings,
    )
    carry(folder, made.files)
    return save(folder, Brain(record), result)


def _from_policy(request: Request, task: Task, game: Game | None, folder: Path) -> _Made:
    from npcbrain.importing.policy import import_policy  # needs onnx

    ways = import_policy(request.source, task, request.outputs, request.kind, game)
    brains, best = [Brain(way.record) for way in ways], 0
    if game:
        from npcbrain.importing import trial  # needs gymnasium

        best = trial.best_wired(game, brains, request.seed)
        if task.sample is None:
            brains[best] = trial.best_sampled(game, brains[best], request.seed)
    record, (_, about, notes, starter) = brains[best].record, ways[best]
    if not request.task or is_generic(task.name):
        sizes = sum(about["inputs"].values()), record.head.units
        record = with_origin(record, origin_for(request.source, task.name, sizes, request.out))
    text = request.task.read_bytes() if request.task else starter.encode()
    kept = not request.task and (folder / TASK_FILE).exists()  # The user may have filled it in.
    return _Made(Brain(record), about, {} if kept else {TASK_FILE: text}, notes)


def _score(brain: Brain, request: Request, game: Game) -> dict[str, Any]:
    from npcbrain.importing.trial import score  # needs gymnasium

    return score(game, brain, request.episodes, request.seed)


def _from_brain(request: Request, earlier: Brain) -> _Made:
    """With the weights of a game, or as it is."""
    assert earlier.path
    examples_of(earlier)  # A damaged file is refused before anything is written.
    beside = (earlier.path.with_name(name) for name in CARRIED)
    files = {file.name: file.read_bytes() for file in beside if file.is_file()}
    if not request.brain:
        return _Made(earlier, {}, files, [])
    brain = Brain(import_weights(request.source, earlier), earlier.path)
    found = changes(brain, earlier, Space(usual(brain.record), _COMPARED, _COMPARED), 0)
    about = {"brain": str(earlier.path), "states": found["states"], "changed": found["changed"]}
    return _Made(brain, about, files, [])


def _is_policy(request: Request) -> bool:
    """Or else a brain, or its weights. Options that do not go together are refused."""
    source = request.source
    suffix = source.suffix.lower()
    is_brain = not request.brain and (
        suffix == ".json" or source.is_dir() or source.name == "latest"
    )
    is_policy = not (is_brain or request.brain)
    of_policies = {"--task": request.task, "--output": request.outputs, "--as": request.kind}
    of_shrinking = {"--states": request.states, "--keep": request.keep}
    faults = [
        (not is_brain and not source.is_file(), f"There is no file {source}."),
        (
            is_policy and suffix == ".weights",
            f"Name the brain that {source} is of, with --brain BRAIN.",
        ),
        (request.brain and suffix in (".onnx", ".json"), "--brain is for a .weights file."),
        (
            is_policy and suffix in (".zip", ".pt", ".pth", ".nn", ".sentis"),
            f"{source} is no ONNX file. Export the policy as one with the tool that trained it.",
        ),
        (
            is_brain and not request.shrink,
            f"{source} is a brain already. --shrink makes it smaller.",
        ),
        *(
            (given and not is_policy, f"{flag} is for an ONNX policy.")
            for flag, given in of_policies.items()
        ),
        *(
            (given and not request.shrink, f"{flag} is for --shrink, so add that.")
            for flag, given in of_shrinking.items()
        ),
        (request.states and request.env, "--shrink takes --states or --env, not both."),
        (request.kwargs and not request.env, "--env-kwarg needs a game: add --env ENV."),
        (request.episodes and not request.env, "--episodes needs a game: add --env ENV."),
        (
            request.task and request.task.suffix.lower() not in TASK_SUFFIXES,
            "--task names a .yaml file.",
        ),
    ]
    for applies, message in faults:
        if applies:
            raise UserError(message)
    return is_policy


def _task(request: Request) -> Task:
    if request.task:
        return load_task(request.task)
    blank = make_task({"name": "policy"}, origin=request.env or "the task")
    return blank.model_copy(update={"name": request.source.stem[:MAX_NAME_LENGTH]})


@contextmanager
def _opened(request: Request, start: Task | Brain) -> Iterator[Game | None]:
    if not (env := request.env):
        yield None
        return
    kwargs = (kept_kwargs(start.record, env) if isinstance(start, Brain) else {}) | {
        **request.kwargs
    }
    with open_game(env, _COPIES, request.seed, kwargs=kwargs) as game:
        yield game


def _shrink(
    brain: Brain, request: Request, game: Game | None, tell: Callable[[str], None]
) -> tuple[Brain, dict[str, Any]]:
    from npcbrain.importing import shrinking  # loads torch
    from npcbrain.tasks.tables.states import open_table, played_states

    goal: shrinking.Goal
    if game:
        goal = shrinking.Reward(
            brain, game, request.keep, request.episodes or shrinking.EPISODES, request.seed
        )
    else:
        table = open_table(brain.record, request.states) if request.states else None
        states = None if table is None else played_states(brain, table)[0]
        goal = shrinking.Decisions(brain, states, request.keep, request.seed)
    tell(f"Shrinking {brain.record.net}, {brain.record.weight_count:,} weights:")
    return shrinking.shrink(brain, goal, tell)
