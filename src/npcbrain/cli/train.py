"""`npcbrain train`, which is also `python train.py`."""

import typer

USAGE = """\
Usage: npcbrain train [FILE...] [OVERRIDE...] [--multirun]

Train a brain from a table of examples, a task file or a built-in task, or by play.

  npcbrain train moves.csv                   a table; the action is its last column
  npcbrain train guard.yaml                  a task file, as `npcbrain init` writes it
  npcbrain train task=npc_decision           a built-in task
  npcbrain train resume=outputs/guard/RUN    go on from that run's checkpoint
  npcbrain train guard.yaml from=BRAIN       learn an edit, and change little else
  npcbrain train moves.csv -m seed=0,1,2     a sweep, which names its best brain
  npcbrain train play.csv judge=ENV          keep the clone that plays that game best
  npcbrain train env=CartPole-v1             learn from a game's rewards
  npcbrain train "env=cmd:lua game.lua"      in a program that reads and writes lines of JSON
  npcbrain train env=godot:PATH from=BRAIN   go on in play from a taught brain

Overrides:
  model=mlp|bpn|competitive|risk   model.hidden=[32]   model.units_per_action=20
  seed=0   export=[c,lua]   hydra.run.dir=FOLDER
  task.target=COLUMN   task.ignore=[A,B]   task.buttons=[A,B]   task.axes=[A,B]
  train.lr=   train.batch_size=   train.epochs=   train.restarts=   train.early_stop=false
  train.engine=auto|fused|triton|autograd|stacked
  trainer.accelerator=auto|cpu|gpu   trainer.devices=2   hydra/launcher=joblib
  in play:   train.steps=   train.envs=   train.gamma=   train.anchor=   levels=[easy,hard]
             env_kwargs.NAME=VALUE

Options:
  -m, --multirun   Train every combination of comma-separated values.
  --watch          Train again on every save, and print the decisions that changed.
  --out FOLDER     With --watch, also write the exports there.
  --json           Print the run's metrics as JSON in place of the summary.
  --cfg job        Show every setting, and do not train.
  -h, --help       Show this message and exit."""


def command() -> None:
    """Train a brain from a table, a task file or a built-in task, or by playing a game."""
    # Only its line in the help is used: `main` hands the arguments straight to `run`.
    raise typer.Exit


def run(arguments: list[str]) -> None:
    if {"-h", "--help"} & set(arguments):
        print(USAGE)
        return
    if "--watch" in arguments:
        from npcbrain.cli.watch import watch

        watch([argument for argument in arguments if argument != "--watch"])
        return
    from npcbrain.cli.launch import launch

    launch([argument for argument in arguments if argument != "--json"], "--json" in arguments)
