"""The few lines that end a run of play, and those of `npcbrain evaluate --env`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from npcbrain.brain.errors import listing
from npcbrain.cli.summary import proof_lines, run_path, shell_path, shell_word

if TYPE_CHECKING:
    from npcbrain.training.run import Run

_STOPPED = {
    "steps": "",
    "threshold": ", until it passed the game's threshold of {threshold:g}",
    "plateau": ", until it no longer improved",
}


def reward_text(scores: dict[str, Any]) -> str:
    ends = scores["mean_reward_interval"]
    interval = f" (95% interval {ends[0]:.5g} to {ends[1]:.5g})" if ends else ""
    return f"{scores['mean_reward']:.5g}{interval}"


def shares_text(scores: dict[str, Any], sample: bool) -> str:
    shares = [f"{name} {share:.1%}" for name, share in scores["shares"].items()]
    text = listing([*shares, *(f"{n} averages {x:.3g}" for n, x in scores["axes"].items())], 30)
    return f"{text}; it draws its choices" if sample else text


def _cut_text(steps: int | None) -> str:
    return f" (cut off after {steps:,} steps)" if steps else ""


def play_summary(run: Run) -> str:
    from npcbrain.audit.changes import changed_lines

    metrics = run.metrics
    course = f"{metrics['steps']:,} steps{_STOPPED[metrics['stopped']].format(**metrics)}"
    episodes = f"{metrics['episodes']} fresh episodes{_cut_text(metrics['cut_at'])}"
    random, constant = (
        f"{metrics['baselines'][name]:.5g}{_cut_text(metrics['baselines_cut_at'][name])}"
        for name in ("random", "constant")
    )
    lines = [
        ("reward", f"{reward_text(metrics)} in {episodes}"),
        ("baselines", f"random play {random}; always {metrics['constant_choice']}: {constant}"),
        ("decisions", shares_text(metrics, metrics["sample"])),
        ("learned", course),
    ]
    if metrics["kept_steps"] != metrics["steps"]:
        lines.append(("", f"it was best after {metrics['kept_steps']:,}, and that brain is saved"))
    lines.append(("evaluated", f"{metrics['evaluation_steps']:,} steps more, with the final score"))
    lines += proof_lines(metrics)
    if metrics["from"]:
        before = f"whose reward is {metrics['mean_reward_before']:.5g}"
        lines.append(("from", f"{shell_path(Path(metrics['from']))}, {before}"))
    for level in metrics.get("levels", ()):
        delay = f", reacting {level['delay']:g} steps late" * bool(level["delay"])
        lines.append((level["name"], f"{reward_text(level)}{delay}: {level['weights']}"))
    lines.append(("saved in", shell_path(run.folder)))
    net = f"{metrics['model']} {metrics['net']}"
    text = [f"Trained {run.brain.name} by play: {net}"]
    if metrics["verdict"]:
        text = [metrics["verdict"], "", f"Saved {run.brain.name}: {net}"]
    text += [f"  {label:<10} {value}" for label, value in lines]
    if found := metrics.get("changes"):
        text += ["", *changed_lines(found, " that it visits")[: 1 + min(len(found["moves"]), 5)]]
    brain = run_path(run.folder)
    return "\n".join(
        [
            *text,
            "",
            "Next:",
            f"  npcbrain evaluate {brain} --env {shell_word(metrics['env'])}",
            f"  npcbrain export {brain} --to c --out game --verify"
            + " --learn" * ("levels" in metrics),
            f"  tensorboard --logdir {brain}    (or open report.html there)",
        ]
    )
