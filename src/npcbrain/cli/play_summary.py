"""The few lines that end a run of play, and those of `npcbrain evaluate --env`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from npcbrain.brain.errors import listing
from npcbrain.cli.summary import proof_lines, run_path, shell_path, shell_word

if TYPE_CHECKING:
    from npcbrain.training.run_folder import Run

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
    said = {
        name: f"{reward:.5g}{_cut_text(metrics['baselines_cut_at'][name])}"
        for name, reward in metrics["baselines"].items()
    }
    choice = metrics["constant_choice"]
    baselines = [f"random play {said['random']}; always {choice}: {said['constant']}"]
    if run.brain.record.rows:
        baselines = [f"the table with random choices: {said['random']}"]
        baselines.append(f"with the best fixed ones ({choice or 'none'}): {said['constant']}")
    lines = [("reward", f"{reward_text(metrics)} in {episodes}"), ("baselines", baselines[0])]
    lines += [("", text) for text in baselines[1:]]
    if "table" in said:
        lines.append(("table", f"{said['table']}; it leaves nothing open, so a net took its place"))
    if "agreement" in metrics:
        agreed = f"{metrics['agreement']:.1%} of the table's decisions"
        lines.append(("", f"before play, the net agreed with {agreed}"))
    lines.append(("decisions", shares_text(metrics, metrics["sample"])))
    if metrics.get("net_share"):
        lines.append(("", f"while it learned, the net chose in {metrics['net_share']:.1%} of steps"))
    lines.append(("learned", course))
    if metrics["kept_steps"] != metrics["steps"]:
        lines.append(("", f"it was best after {metrics['kept_steps']:,}, and that brain is saved"))
    lines.append(("evaluated", f"{metrics['evaluation_steps']:,} steps more, with the final score"))
    lines += proof_lines(metrics)
    if metrics["mean_reward_before"] is not None and "table" not in said:
        origin = shell_path(Path(metrics["from"])) if metrics["from"] else "what the examples taught"
        lines.append(("from", f"{origin}, whose reward is {metrics['mean_reward_before']:.5g}"))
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
