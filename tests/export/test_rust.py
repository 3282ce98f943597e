"""What a Rust programmer relies on, beyond equal decisions."""

import re
from pathlib import Path

from export_brains import HOSTILE_NAMES, every_kind, hostile, renamed, thinned, trained_npc
from export_runtimes import can_learn, program, usage
from table_brains import rarer_kinds

from npcbrain import Brain
from npcbrain.export import export
from npcbrain.export.targets.rust.driver import RUSTC
from npcbrain.export.verify.runtime import call


def test_every_kind_is_clean_under_clippy_in_a_crate_with_no_std_and_no_allocator(tmp_path):
    for record in [*every_kind(), *rarer_kinds(), hostile("h"), thinned(every_kind()[1])]:
        export(record, "rust", tmp_path)
        learner = renamed(record, f"learning {record.name}")
        export(learner, "rust", tmp_path, learn=can_learn(record))
    for record in [*every_kind(integer=True), hostile("h"), thinned(every_kind()[1])]:
        export(renamed(record, f"whole {record.name}"), "rust", tmp_path, integer=True)
    modules = "".join(f"pub mod {file.stem};\n" for file in tmp_path.glob("*.rs"))
    (tmp_path / "lib.rs").write_text(f"#![no_std]\n#![forbid(unsafe_code)]\n{modules}")
    flags = ["--crate-type", "rlib", "--emit", "metadata", "-D", "clippy::all"]
    assert call([program("clippy-driver"), *RUSTC, *flags, "lib.rs"], tmp_path) == ""


def test_the_usage_and_the_docs_run_and_names_stay_text(tmp_path):
    [source] = export(trained_npc(), "rust", tmp_path)
    export(hostile("h"), "rust", tmp_path)
    module, body = usage(source.read_text(), "//").split("\n", 1)
    page = (Path(__file__).parents[2] / "docs/engines.md").read_text(encoding="utf-8")
    [documented] = re.findall(r"```rust\nmod npc_decision;\n(.*?)```", page, re.DOTALL)
    ending = 'print!("{:?}\\n{}", action, h::ACTION_NAMES.join("|"));'
    code = f"{module}\nmod h;\nfn main() {{\n{body}\n{documented}\n{ending}\n}}\n"
    (tmp_path / "game.rs").write_text(code, encoding="utf-8")
    call([program("rustc"), *RUSTC, "game.rs"], tmp_path)
    first, second, names = call([str(tmp_path / "game")], tmp_path).split("\n", 2)
    assert Brain(trained_npc()).decide([2, 1, 0, 0]).action == "knife_attack"
    assert (first.split()[0], second, names) == ("KnifeAttack", "Shoot", "|".join(HOSTILE_NAMES))
