"""The few lines that end a run."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from npcbrain.audit.changes import changed_lines, changes_in_brief
from npcbrain.audit.findings import counted, expectation_title
from npcbrain.brain.brain import Brain
from npcbrain.brain.encoding import Encoder
from npcbrain.brain.errors import listing
from npcbrain.brain.heads import RiskHead, result_outputs
from npcbrain.brain.lists import described, value_text
from npcbrain.brain.record import Record
from npcbrain.brain.storage import LATEST
from npcbrain.cli.common import shell_path, shell_word
from npcbrain.results import Fitted, Found, Json, Played, Result, Rewards, Tried
from npcbrain.training.run_folder import Run, side_folder

Lines = list[tuple[str, str]]  # each with its label
_LISTED_ROWS = 40  # Past so many, a list of each action's lines says little.
_MANNER_ROWS = 20  # The report has all.
_FEW = 5  # changes or steps that are shown


def summary(run: Run, earlier: Brain | None = None) -> str:
    result, record = run.result, run.brain.record
    if isinstance(result, Played):
        title, lines = _of_play(result, record)
    else:
        assert isinstance(result, Fitted)
        title, lines = _of_table(result, record) if result.table else _of_net(result, record)
    lines.append(("saved in", shell_path(run.folder)))

    paragraphs = _told(result, title, lines)
    for side, other in result.sides.items() if isinstance(result, Played) else ():
        folder = side_folder(run.folder, side)
        title, lines = _of_play(other, Brain.load(folder).record)
        lines += [*(("warning", text) for text in other.warnings), ("saved in", shell_path(folder))]
        paragraphs += _told(other, title, lines)
    if isinstance(record.head, RiskHead):
        paragraphs.append(risk_in_words(record, record.head))
    if isinstance(result, Played) and result.changes:
        changed = changed_lines(result.changes, " that it visits")
        paragraphs.append(changed[: 1 + min(len(result.changes.moves), _FEW)])
    elif earlier:
        paragraphs.append(changes_in_brief(run.brain, earlier, _FEW))
    paragraphs.append(["Next:", *(f"  {step}" for step in _next_steps(run))])
    return "\n\n".join(map("\n".join, paragraphs))


def _told(result: Result, title: str, lines: Lines) -> list[list[str]]:
    body = [title, *(f"  {label:<10} {text}" for label, text in lines)]
    return [[result.verdict], body] if result.verdict else [body]


def in_brief(run: Run, earlier: Brain | None) -> str:
    """The summary's main figures in one line, and the decisions that have changed."""
    result, parts = run.result, []
    assert isinstance(result, Fitted)
    if result.table:
        parts.append(_rows_in_brief(result.rows, result.table))
    if result.score:
        parts.append(f"{result.side} {result.score.text(balanced=False)}")
    if result.proofs:
        hold = sum(proof["standing"] in ("proved", "held") for proof in result.proofs)
        parts.append(f"{hold} of {len(result.proofs)} expectations hold")
    done = f"{result.verdict}\nSaved" if result.verdict else "Trained"
    line = f"{done} {result.task}: {', '.join(parts)}, in {shell_path(run.folder)}"
    return "\n".join([line, *(changes_in_brief(run.brain, earlier, _FEW) if earlier else ())])


def _under(label: str, texts: Iterable[str]) -> Lines:
    return [("" if turn else label, text) for turn, text in enumerate(texts)]


def _next_steps(run: Run) -> list[str]:
    result, record, latest = run.result, run.brain.record, run.folder.parent / LATEST
    brain = shell_path(latest if latest.resolve() == run.folder.resolve() else run.folder)
    export = f"npcbrain export {brain} --to c --out game --verify"
    look = f"tensorboard --logdir {brain}    (or open report.html there)"
    if isinstance(result, Played):
        evaluate = f"npcbrain evaluate {brain} --env {shell_word(result.env or '')}"
        return [evaluate, f"{export} --learn" if result.levels else export, look]
    lists = [each.items.length for each in record.lists]
    least = [1 if place in lists else spec.min for place, spec in enumerate(record.inputs)]
    state = " ".join(
        shell_word(f"{k}={value_text(v)}") for k, v in described(record, least).items()
    )
    if len(state) > 80 and not record.rows and result.sources.sha256:
        state = f"--table {shell_path(list(result.sources.sha256)[-1])}"
    if not record.layers:
        look = f"open report.html in {brain}"
    return [f"npcbrain decide {brain} {state}", f"npcbrain audit {brain}", export, look]


def _of_table(result: Fitted, record: Record) -> tuple[str, Lines]:
    """What a designer wants to know: which rows take each action, and what is left to the net."""
    assert result.table
    title = f"{'Saved' if result.verdict else 'Built'} {record.name}"
    if not record.rows:
        agrees = f"with the table in {result.agreement:.1%} of fresh states"
        title += f": a net in place of its table, {record.model} {record.net}"
        return title, [("agrees", agrees), *_proofs(result)]
    lines = [("rows", _rows_in_brief(result.rows, result.table))]
    if result.rows <= _LISTED_ROWS:
        lines += _under("actions", _lines_by_action(record))
    if not record.layers:
        return f"{title}: no net needed", lines + _proofs(result)
    places = [f"in line {listing(record.rows.open_lines, 8)}"] if record.rows.open_lines else []
    places += [] if result.table["covered"] else ["where no row fits"]
    lines.append(("net", f"chooses {', and '.join(places)}"))
    if result.examples and result.score and result.baselines:
        taught = "{teaching:,} of {rows:,} recorded rows show such a choice".format(
            **result.examples
        )
        own, fixed = result.score.text(False), result.baselines["most_frequent"].text(False)
        rows = "held-out ones" if result.validation else "those"
        lines += _under("examples", [taught, f"on {rows}, {own}; one fixed choice has {fixed}"])
    elif result.earlier:
        lines.append(("", f"it is that of {shell_path(Path(result.earlier))}"))
    return f"{title}: its table, and a net for what that leaves open", lines + _proofs(result)


def _rows_in_brief(count: int, table: Json) -> str:
    parts = [counted(count, "row")]
    if table["shadowed"]:
        parts.append(f"{len(table['shadowed']):,} of which never decide")
    if table["covered"]:
        parts.append("and one for every state")
    return ", ".join(parts)


def _lines_by_action(record: Record) -> list[str]:
    assert record.rows
    taking: list[list[int]] = [[] for _ in record.head.outputs]
    for row in record.rows.rows:
        for cell, (_, own) in zip(row.then, result_outputs(record.head), strict=True):
            for index in cell.actions or ([0] if any(cell.chances or ()) else []):
                taking[own.start + index].append(row.line)
    return [
        f"{output.name}: {'lines' if len(lines) > 1 else 'line'} {listing(lines, 8)}"
        for output, lines in zip(record.head.outputs, taking, strict=True)
        if lines
    ]


def _of_net(result: Fitted, record: Record) -> tuple[str, Lines]:
    named = f"{record.name}: {result.model} {result.net}"
    lines = _found(result.found or Found()) + _scores(result) + _proofs(result)
    if judged := result.judge:
        best = f"{judged.reward_text} in {judged.episodes} fresh episodes"
        tried = f"the best of {counted(judged.candidates, 'candidate')} that play like the person"
        lines += _under("reward", [f"{best}{_cut_text(judged.cut_at)}", _blind_text(judged), tried])
    if result.likeness:
        rows = result.likeness.table
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines += _under(
            "manner",
            ("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows[:_MANNER_ROWS]),
        )
    if result.likeness and result.validation and not result.judge:
        lines.append(("", "rows cannot tell how it plays; judge=ENV tries it in its game"))
    if result.updates:
        title = f"{'Saved' if result.verdict else 'Trained'} {named}, {result.hardware}"
        loss = f"{result.loss_before:.4g} -> {result.loss_after:.4g}"
        if result.is_repaired:
            loss += " before the repair"
        work = f"{counted(result.starts, 'start')}, {result.updates:,} updates"
        lines.append(("loss", f"{loss} ({work})"))
    elif not result.earlier:
        title = f"Set {record.name} by hand"
    elif result.is_repaired:
        title = f"Repaired {named}"
    else:
        title = f"Kept the weights of {record.name}: the table holds nothing new for them"
    if result.earlier:
        lines.append(("from", shell_path(Path(result.earlier))))
    if result.search:
        train = record.settings["train"]
        picked = f"weight decay {train['weight_decay']:g}, l1 {train['l1']:g}"
        picked += ", sums of items too" if record.summed else ""
        lines.append(("picked", f"{result.net}, {picked}, of {len(result.search)} tried"))
        if train["keep"]:
            names = dict.fromkeys(record.values[index].original for index in train["keep"])
            lines.append(("", f"it does best with only these inputs: {listing(names)}"))
    if fine := listing(dict.fromkeys(spec.original for spec in record.fine_copies)):
        lines.append(("far out", f"some values of {fine}; the usual ones get a finer scale"))
    stepped = [spec for spec in record.values if spec.steps]
    if cuts := [f"{s.name} at {listing((f'{at:g}' for at in s.steps), 4)}" for s in stepped]:
        more = [f"and {len(cuts) - _FEW} more"] if len(cuts) > _FEW else []
        lines.append(("steps", "; ".join(cuts[:_FEW] + more)))
    return title, lines


def _scores(result: Fitted) -> Lines:
    train, validation, plain = result.train, result.validation, result.baselines
    if not (train and plain):
        return []
    balanced = bool(validation or result.weighted)
    trained = train.text(balanced)
    if not validation and train.accuracy is not None:
        trained = f"{round(train.accuracy * train.rows):,} of {train.rows:,} rows fitted, {trained}"
    lines = [("training", trained)]
    if validation:
        groups = [f"{name}: {own.text()}" for name, own in validation.groups.items()]
        groups += [
            f"{name}: {x.text(False)} of {x.rows:,} picks" for name, x in validation.picks.items()
        ]
        after = "; the brain then learned from all rows" if result.retrained else ""
        lines += _under("validation", [validation.text(), *groups, f"({result.split}{after})"])
    names = {
        "most_frequent": "the average" if train.accuracy is None else "most frequent action",
        "best_column": f"best single column ({plain['best_column'].column})",
        "repeat_last": "repeating the last row",
    }
    lines += _under("baselines", (f"{names[k]}: {own.text(balanced)}" for k, own in plain.items()))
    if changes := result.at_changes:
        where = f"in the {changes.rows:,} rows where the player does something else than before"
        lines.append(("changes", f"{changes.text(balanced=False)} {where}"))
    if moved := [f"{name} {at:g}" for name, at in result.thresholds.items() if at != 0.5]:
        lines.append(("thresholds", listing(moved)))
    if boosts := [f"{name} ×{boost:.3g}" for name, boost in result.weighted.items()]:
        lines.append(("weighted", f"rare ones count more: {listing(boosts)}"))
    if result.tapped:
        hint = "to tap it as the player does, set task.sample=true"
        lines.append(("tapped", f"{listing(result.tapped)}: {hint}"))
    return lines


def _found(found: Found) -> Lines:
    """What each `auto` came to, and why."""

    def told(key: str, kept: list[str], errors: list[float] | None) -> Lines:
        if not errors:
            kept = ["none: the episodes are too short, or the decisions change too seldom, to tell"]
        elif kept:
            before, after = errors
            kept.append(f"(a trial net's error on held-out rows falls from {before} to {after})")
        return _under(key, kept or ["none clearly helps on held-out rows"])

    lines = []
    if lag := found.lag:
        rows = counted(lag.rows, "row") + (f", give or take {lag.drift}" if lag.drift else "")
        if lag.by_judge:
            lines.append(("lag", f"{rows}, which plays best"))
        else:
            lines += told("lag", [rows] if lag.rows else [], lag.errors)
    if found.mirror:
        pairs = (
            f"{a} with {b}" if isinstance(b, str) else f"{a} about {b:g}"
            for a, b in found.mirror.items()
        )
        lines.append(("mirror", f"it also learned from mirrored rows: {listing(pairs)}"))
    if found.holds:
        least = f"at least {found.holds} decisions, so the game must spawn its characters"
        lines.append(("holds", f"each action and button for {least}"))
    if memory := found.memory:
        kept = [f"{name}: {line['is']}" for name, line in memory.derived.items()]
        lines += told("memory", kept, memory.errors)
    return lines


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


def _blind_rewards(result: Tried) -> dict[str, str]:
    cuts = result.baselines_cut_at
    return {name: f"{x:.5g}{_cut_text(cuts[name])}" for name, x in result.baselines.items()}


def _blind_text(result: Tried) -> str:
    said = _blind_rewards(result)
    return f"random play {said['random']}; always {result.constant_choice}: {said['constant']}"


def _of_play(result: Played, record: Record) -> tuple[str, Lines]:
    said, choice, baselines = _blind_rewards(result), result.constant_choice, [_blind_text(result)]
    if record.rows:
        baselines = [f"the table with random choices: {said['random']}"]
        baselines.append(f"with the best fixed ones ({choice or 'none'}): {said['constant']}")
    episodes = f"{result.episodes} fresh episodes{_cut_text(result.cut_at)}"
    episodes += f" against {result.against}" if result.against else ""
    lines = [("reward", f"{result.reward_text} in {episodes}"), *_under("baselines", baselines)]
    if "table" in said:
        lines.append(("table", f"{said['table']}; it leaves nothing open, so a net took its place"))
    if result.agreement is not None:
        agreed = f"{result.agreement:.1%} of the table's decisions"
        lines.append(("", f"before play, the net agreed with {agreed}"))
    lines.append(("decisions", shares_text(result, result.sample)))
    if result.net_share:
        lines.append(("", f"while it learned, the net chose in {result.net_share:.1%} of steps"))
    learned = f"{result.steps:,} steps" + " by replay" * (result.learner == "replay")
    if result.stopped == "threshold":
        learned += f", until it passed the game's threshold of {result.threshold:g}"
    elif result.stopped == "plateau":
        learned += ", until it no longer improved"
    lines.append(("learned", learned))
    if result.kept_steps != result.steps:
        lines.append(("", f"it was best after {result.kept_steps:,}, and that brain is saved"))
    lines.append(("evaluated", f"{result.evaluation_steps:,} steps more, with the final score"))
    lines += _proofs(result)
    if result.mean_reward_before is not None and "table" not in said:
        origin = shell_path(Path(result.earlier)) if result.earlier else "what the examples taught"
        lines.append(("from", f"{origin}, whose reward is {result.mean_reward_before:.5g}"))
    for level in result.levels:
        delay = f", reacting {level.delay:g} steps late" if level.delay else ""
        lines.append((level.name, f"{level.reward_text}{delay}: {level.weights}"))
    done = f"Saved {record.name}" if result.verdict else f"Trained {record.name} by play"
    return f"{done}: {result.model} {result.net}", lines


def shares_text(rewards: Rewards, sample: bool) -> str:
    parts = [f"{name} {share:.1%}" for name, share in rewards.shares.items()]
    parts += [f"{name} averages {mean:.3g}" for name, mean in rewards.axes.items()]
    return (listing(parts, 30) or "only picks") + ("; it draws its choices" if sample else "")


def _cut_text(steps: int | None) -> str:
    return f" (cut off after {steps:,} steps)" if steps else ""


def _proofs(result: Result) -> Lines:
    """How the expectations hold, and what it took."""
    proofs, repair = result.proofs, result.repair
    if not (proofs and repair):
        return []
    others = [proof for proof in proofs if proof["standing"] != "proved"]
    proved = f"{len(proofs) - len(others)} of {counted(len(proofs), 'expectation')}"
    lines = [("proved", proved if others else f"{proved}, in every state")]
    pairs = zip(proofs, repair.expectations, strict=True)
    if taught := sum(
        now["verdict"] == "proved" and own["before"] != "proved" for now, own in pairs
    ):
        lines.append(("", f"repaired: {taught} by training on counter-examples"))
    for proof in others:
        how = ": by its rule" if proof["standing"] == "held" else ""
        lines.append((proof["standing"], expectation_title(proof) + how))
    if repair.validation_before:
        lines.append(("", f"before the repair, validation {repair.validation_before.text(False)}"))
    if repair.mean_reward_before is not None:
        lines.append(("", f"before the repair, the reward was {repair.mean_reward_before:.5g}"))
    return lines
