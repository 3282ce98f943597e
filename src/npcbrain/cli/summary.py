"""The few lines that end a training run."""

from __future__ import annotations

import os
import shlex
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from npcbrain.brain.brain import Brain
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.errors import UserError, listing
from npcbrain.brain.heads import RiskHead, result_outputs
from npcbrain.brain.record import Record
from npcbrain.brain.storage import LATEST

if TYPE_CHECKING:
    from npcbrain.tasks.dataset import Dataset
    from npcbrain.training.run_folder import Run

_LISTED_ROWS = 40  # Past so many, a list of each action's lines says little.
_CHANGES = 5  # kinds of change, and states, that are shown


def shell_word(text: str) -> str:
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)


def shell_path(path: Path) -> str:
    """Short, and ready to paste."""
    return shell_word(
        str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)
    )


def run_path(folder: Path) -> str:
    """`latest`, where that is this run."""
    latest = folder.parent / LATEST
    return shell_path(latest if latest.resolve() == folder.resolve() else folder)


def figure(scores: dict[str, Any], balanced: bool = True) -> str:
    parts = []
    if scores["accuracy"] is not None:
        parts.append(f"accuracy {scores['accuracy']:.1%}")
        if "weighted_accuracy" in scores:
            parts[0] += f" ({scores['weighted_accuracy']:.1%} by weight)"
        parts += [f"balanced accuracy {scores['balanced_accuracy']:.1%}"] * balanced
    if "r2" in scores:
        parts.append("R² undefined" if scores["r2"] is None else f"R² {scores['r2']:.3f}")
    return ", ".join(parts)


def risk_in_words(record: Record, head: RiskHead) -> list[str]:
    """In the game's own units: the scaling is folded into the weights and the threshold."""
    encoder = Encoder(record)
    (scaled,), (bias,) = record.layers[0].arrays()
    weights = scaled * encoder.factor
    threshold = float(np.dot(weights, encoder.offset) - bias)
    names = []
    for spec in record.values:
        shown = spec.original
        if spec.is_copy:
            shown += f", clamped to {spec.min:g}..{spec.max:g},"
        names += [name.replace(spec.name, shown, 1) for name in spec.feature_names]
    accept, other = head.actions[head.accept].name, head.actions[1 - head.accept].name
    return [
        f"It takes {accept!r} when the weighted sum is above the threshold {threshold:.4g}, "
        f"and {other!r} otherwise:",
        *(f"  {name} has weight {weight:.4g}" for name, weight in zip(names, weights, strict=True)),
    ]


def _table_lines(metrics: dict[str, Any], record: Record) -> list[tuple[str, str]]:
    """What a designer wants to know: which rows take each action, and what is left to the net."""
    assert record.rows
    names, taking = [output.name for output in record.head.outputs], dict[int, list[int]]()
    open_lines, results = [], result_outputs(record.head)
    for row in record.rows.rows:
        open_lines += [row.line] if any(cell.is_open for cell in row.then) else []
        for cell, (_, own) in zip(row.then, results, strict=True):
            for index in cell.actions or ([0] if any(cell.chances or ()) else []):
                taking.setdefault(own.start + index, []).append(row.line)
    lines = [("rows", _rows_in_brief(metrics))]
    if len(record.rows.rows) <= _LISTED_ROWS:
        for turn, index in enumerate(sorted(taking)):
            where = f"line{'s' if taking[index][1:] else ''} {listing(taking[index], 8)}"
            lines.append(("" if turn else "actions", f"{names[index]}: {where}"))
    if record.layers:
        places = [f"in line {listing(open_lines, 8)}"] if open_lines else []
        places += [] if metrics["table"]["covered"] else ["where no row fits"]
        lines.append(("net", f"chooses {', and '.join(places)}"))
    if examples := metrics.get("examples"):
        taught = (
            f"{examples['teaching']:,} of {examples['rows']:,} recorded rows show such a choice"
        )
        lines.append(("examples", taught))
        side = "validation" if metrics["validation"] else "train"
        own, constant = metrics[side], metrics["baselines"]["most_frequent"]
        rows = "held-out ones" if metrics["validation"] else "those"
        scores = f"{figure(own, False)}; one fixed choice has {figure(constant, False)}"
        lines.append(("", f"on {rows}, {scores}"))
    elif metrics.get("from"):
        lines.append(("", f"it is that of {shell_path(Path(metrics['from']))}"))
    return lines


def _rows_in_brief(metrics: dict[str, Any]) -> str:
    table = metrics["table"]
    parts = [f"{metrics['rows']:,} row{'s' if metrics['rows'] != 1 else ''}"]
    parts += [f"{len(table['shadowed']):,} of which never decide"] if table["shadowed"] else []
    return ", ".join(parts + (["and one for every state"] if table["covered"] else []))


def in_brief(metrics: dict[str, Any]) -> list[str]:
    """The summary's main figures, for one line."""
    parts = []
    if "table" in metrics:
        parts.append(_rows_in_brief(metrics))
    if metrics.get("train"):
        side = "validation" if metrics["validation"] else "train"
        parts.append(f"{side} {figure(metrics[side], False)}")
    if proofs := metrics["proofs"]:
        hold = sum(proof["standing"] in ("proved", "held") for proof in proofs)
        parts.append(f"{hold} of {len(proofs)} expectations hold")
    return parts


def _scores(metrics: dict[str, Any]) -> list[tuple[str, str]]:
    train, validation, plain = metrics["train"], metrics["validation"], metrics["baselines"]
    if not train:
        return []
    balanced = bool(validation or metrics["weighted"])
    trained = figure(train, balanced)
    if not validation and train["accuracy"] is not None:
        right = round(train["accuracy"] * train["rows"])
        trained = f"{right:,} of {train['rows']:,} rows fitted, {trained}"
    constant = "the average" if train["accuracy"] is None else "most frequent action"
    lines = [("training", trained)]
    if validation:
        after = "; the brain then learned from all rows" if metrics["retrained"] else ""
        lines.append(("validation", figure(validation)))
        lines += [
            ("", f"{name}: {figure(own)}") for name, own in validation.get("groups", {}).items()
        ]
        lines.append(("", f"({metrics['split']}{after})"))
    lines += [
        ("baselines", f"{constant}: {figure(plain['most_frequent'], balanced)}"),
        ("", f"best single column ({plain['best_column']['column']}): "
             f"{figure(plain['best_column'], balanced)}"),
    ]  # fmt: skip
    if "repeat_last" in plain:
        lines.append(("", f"repeating the last row: {figure(plain['repeat_last'], balanced)}"))
    if changes := metrics.get("at_changes"):
        where = f"in the {changes['rows']:,} rows where the player does something else than before"
        lines.append(("changes", f"{figure(changes, balanced=False)} {where}"))
    if moved := {name: at for name, at in metrics["thresholds"].items() if at != 0.5}:
        lines.append(("thresholds", listing(f"{name} {at:g}" for name, at in moved.items())))
    if metrics["weighted"]:
        boosts = listing(f"{name} ×{boost:.3g}" for name, boost in metrics["weighted"].items())
        lines.append(("weighted", f"rare ones count more: {boosts}"))
    if metrics["tapped"]:
        hint = "to tap it as the player does, decide with temperature=1 and a random number"
        lines.append(("tapped", f"{listing(metrics['tapped'])}: {hint}"))
    return lines


def _found(found: dict[str, Any]) -> list[tuple[str, str]]:
    """What `lag: auto` and `memory: auto` came to, and why."""
    lines = []
    for key, own in found.items():
        kept = [f"{name}: {line['is']}" for name, line in own.get("derived", {}).items()]
        kept += [f"{own['rows']} row{'s' * (own['rows'] != 1)}"] if own.get("rows") else []
        if own.get("rows") == -1:
            kept = ["-1 row: the player flips its control by speeds that show only a row later"]
        elif not own["errors"]:
            kept = ["none: the episodes are too short, or the decisions change too seldom, to tell"]
        elif kept:
            before, after = own["errors"]
            kept.append(f"(a trial net's error on held-out rows falls from {before} to {after})")
        texts = kept or ["none clearly helps on held-out rows"]
        lines += [("" if turn else key, text) for turn, text in enumerate(texts)]
    return lines


def proof_lines(metrics: dict[str, Any]) -> list[tuple[str, str]]:
    """How the expectations hold, and what it took."""
    from npcbrain.audit.findings import counted, expectation_title

    proofs, repair = metrics["proofs"], metrics["repair"]
    if not proofs:
        return []
    others = [proof for proof in proofs if proof["standing"] != "proved"]
    proved = f"{len(proofs) - len(others)} of {counted(len(proofs), 'expectation')}"
    lines = [("proved", proved if others else f"{proved}, in every state")]
    pairs = zip(proofs, repair["expectations"], strict=True)
    if taught := sum(proof["verdict"] == "proved" != own["before"] for proof, own in pairs):
        lines.append(("", f"repaired: {taught} by training on counter-examples"))
    for proof in others:
        how = ": by its rule" if proof["standing"] == "held" else ""
        lines.append((proof["standing"], expectation_title(proof) + how))
    if before := repair.get("validation_before"):
        score = figure({"accuracy": None} | before, False)
        lines.append(("", f"before the repair, validation {score}"))
    if (reward := repair.get("mean_reward_before")) is not None:
        lines.append(("", f"before the repair, the reward was {reward:.5g}"))
    return lines


def changes_since(old: Brain | None, new: Brain) -> list[str]:
    """A quick look; `npcbrain audit --against` takes a thorough one."""
    from npcbrain.audit.changes import changed_lines, changes
    from npcbrain.audit.space import Space

    if old is None:
        return []
    try:
        found = changes(new, old, Space(new.record, 100_000, 20_000), show=_CHANGES)
    except UserError:
        return ["The inputs or outputs have changed, so the decisions cannot be compared."]
    del found["moves"][_CHANGES:]
    lines = changed_lines(found, "" if found["exhaustive"] else " in a sample")
    return lines[:-1] if found["changed"] > _CHANGES else lines  # The last tells of --show.


def _of_table(metrics: dict[str, Any], record: Record) -> tuple[str, list[tuple[str, str]]]:
    title = f"{'Saved' if metrics['verdict'] else 'Built'} {record.name}"
    if record.rows:
        kind = (
            "its table, and a net for what that leaves open" if record.layers else "no net needed"
        )
        return f"{title}: {kind}", _table_lines(metrics, record) + proof_lines(metrics)
    agrees = f"with the table in {metrics['agreement']:.1%} of fresh states"
    title += f": a net in place of its table, {record.model} {record.net}"
    return title, [("agrees", agrees), *proof_lines(metrics)]


def _of_net(
    metrics: dict[str, Any], record: Record, earlier: Brain | None
) -> tuple[str, list[tuple[str, str]]]:
    from npcbrain.report.scores import is_repaired

    done = "Saved" if metrics["verdict"] else "Trained"
    title = f"{done} {record.name}: {metrics['model']} {metrics['net']}, {metrics['hardware']}"
    lines = _found(metrics["found"] or {}) + _scores(metrics) + proof_lines(metrics)
    if metrics["updates"]:
        starts = f"{metrics['starts']} start{'s' * (metrics['starts'] != 1)}"
        course = f"{metrics['loss_before']:.4g} -> {metrics['loss_after']:.4g}"
        if is_repaired(metrics):
            course += " before the repair"
        lines.append(("loss", f"{course} ({starts}, {metrics['updates']:,} updates)"))
    elif earlier and (earlier.record.net != record.net or (metrics["repair"] or {}).get("rounds")):
        title = f"Repaired {record.name}: {metrics['model']} {metrics['net']}"
    elif metrics["from"]:
        title = f"Kept the weights of {record.name}: the table holds nothing new for them"
    else:
        title = f"Set {record.name} by hand"
    if metrics["from"]:
        lines.append(("from", shell_path(Path(metrics["from"]))))
    if metrics["search"]:
        train = record.settings["train"]
        picked = f"weight decay {train['weight_decay']:g}, l1 {train['l1']:g}"
        lines.append(("picked", f"{metrics['net']}, {picked}, of {len(metrics['search'])} tried"))
        if train["keep"]:
            kept = (record.values[index] for index in train["keep"])
            names = listing(dict.fromkeys(spec.original for spec in kept))
            lines.append(("", f"it does best with only these inputs: {names}"))
    if fine := dict.fromkeys(spec.original for spec in record.fine_copies):
        lines.append(
            ("far out", f"some values of {listing(fine)}; the usual ones get a finer scale")
        )
    if stepped := [spec for spec in record.values if spec.steps]:
        cuts = (
            f"{spec.name} at {listing((f'{at:g}' for at in spec.steps), 4)}" for spec in stepped
        )
        more = f"; and {len(stepped) - _CHANGES} more" * (len(stepped) > _CHANGES)
        lines.append(("steps", "; ".join([*cuts][:_CHANGES]) + more))
    return title, lines


def summary(run: Run, dataset: Dataset, earlier: Brain | None = None) -> str:
    metrics, record = run.metrics, run.brain.record
    is_table = "table" in metrics
    title, lines = _of_table(metrics, record) if is_table else _of_net(metrics, record, earlier)
    lines.append(("saved in", shell_path(run.folder)))
    text = [title, *(f"  {label:<11}{value}" for label, value in lines)]
    if metrics["verdict"]:
        text = [metrics["verdict"], "", *text]
    if isinstance(record.head, RiskHead):
        text += ["", *risk_in_words(record, record.head)]
    if earlier:
        text += ["", *changes_since(earlier, run.brain)]

    brain = run_path(run.folder)
    example = dataset.states[0] if len(dataset) else [spec.min for spec in record.inputs]
    pairs = zip(record.state, example, strict=False)
    state = " ".join(shell_word(f"{spec.name}={spec.display(value)}") for spec, value in pairs)
    if (len(state) > 80 or len(example) < len(record.state)) and len(dataset):
        state = f"--table {shell_path(dataset.table.paths[0])}"
    return "\n".join(
        [
            *text,
            "",
            "Next:",
            f"  npcbrain decide {brain} {state}",
            f"  npcbrain audit {brain}",
            f"  npcbrain export {brain} --to c --out game --verify",
            f"  open report.html in {brain}"
            if is_table
            else f"  tensorboard --logdir {brain}    (or open report.html there)",
        ]
    )
