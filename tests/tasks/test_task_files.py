import pytest

from npcbrain import UserError
from npcbrain.tasks import findings
from npcbrain.tasks.dataset import load_dataset
from npcbrain.tasks.splits import group_rows
from npcbrain.tasks.task import load_task
from npcbrain.tasks.task_writer import task_text

TABLE = "time,ammo,foe,action\n1,0,orc,flee\n2,1,orc,shoot\n3,2,elf,shoot\n4,2,orc,shoot\n"
INPUTS = "inputs: {ammo: {type: int, min: 0, max: 2}, foe: {type: category}}\n"


@pytest.fixture
def read(tmp_path):
    def read(task="", table=TABLE):
        (tmp_path / "moves.csv").write_text(table, encoding="utf-8")
        (tmp_path / "guard.yaml").write_text("data: moves.csv\n" + task, encoding="utf-8")
        return load_dataset(load_task(tmp_path / "guard.yaml"))

    return read


def names(parts):
    return [part.name for part in parts]


def test_the_npcs_bare_table_shows_its_four_action_columns(npc_table):
    dataset = load_dataset(load_task(npc_table))
    assert names(dataset.inputs) == ["health", "knife", "gun", "ammo"]
    assert names(dataset.head.actions) == ["flee", "knife_attack", "reload", "shoot"]


def test_a_slip_in_a_block_of_actions_is_named_and_not_taken_for_inputs(read, npc_table):
    lines = npc_table.read_text().splitlines()
    lines[3] = lines[3][:8] + "1,1,0,0"
    with pytest.raises(UserError, match=r"line 4.*2 actions"):
        read(table="\n".join(lines))


def test_numbers_do_not_depend_on_the_order_of_the_rows(read):
    header, *rows = TABLE.splitlines()
    forth, back = (read(table="\n".join([header, *order])) for order in (rows, rows[::-1]))
    assert (forth.inputs, forth.head) == (back.inputs, back.head)


def test_the_tasks_order_wins_and_other_columns_are_left_out(read):
    dataset = read("inputs: [foe, ammo]\ntarget: action\nactions: [shoot, flee]")
    assert dataset.states.tolist() == [[1, 0], [1, 1], [0, 2], [1, 2]]
    assert dataset.targets.tolist() == [1, 0, 0, 0]
    assert names(read("ignore: [time]").inputs) == ["ammo", "foe"]


def test_the_fallback_is_the_most_frequent_action_without_a_rule(read):
    assert read("actions: [flee, shoot]").head.fallback == 1
    assert read("actions: {flee: {}, shoot: {requires: ammo}}").head.fallback == 0


def test_words_that_yaml_would_turn_into_flags_stay_names(read):
    dataset = read("actions: [no, on]\nfallback: no", "x,y\n1,no\n2,on\n3,on\n")
    assert names(dataset.head.actions) == ["no", "on"]


@pytest.mark.parametrize(
    ("task", "told"),
    [
        (INPUTS.replace("max: 2", "max: 1"), "line 4, column 'ammo': 2 is outside the declared"),
        ("inputs: {foe: {values: [orc]}}", "line 4, column 'foe': 'elf' is not among"),
        ("actions: {flee: {}, shoot: {requires: ammo > 1}}", "line 3, column 'action'.*forbids"),
        ("actions: [flee, shot]", "line 3, column 'action'.*Did you mean 'shot'"),
        ("actions: {flee: {requires: time}, shoot: {requires: time}}", "every action has a"),
        ("actions: {flee: {}, shoot: {requires: ammo}}\nfallback: shoot", "fallback 'shoot' has"),
        ("actions: {flee: {}, shoot: {requires: amo}}", r"guard\.yaml, actions\.shoot.*'ammo'"),
        ("inputs: [amo]", "no column 'amo'. Did you mean 'ammo'"),
        ("inputs: [ammo]\ntarget: ammo", "both an input and a target"),
        ("fallbak: flee", "fallbak: there is no such field"),
        ("ignore: [time]\nignore: [foe]", "line 3 is not valid YAML: 'ignore' appears twice"),
        ("inputs: {ammo: {min: 3, max: 1}}", "min 3 is above max 1"),
        ("kind: actions\naxes: [time]", "one kind of output"),
        ("version: 4", "newer task"),
        ("inputs: [ammo", "not valid YAML"),
    ],
    ids=range(15),
)
def test_a_task_that_does_not_fit_its_table_is_explained(read, task, told):
    with pytest.raises(UserError, match=told):
        read(task)


def test_a_task_runs_no_code(read, tmp_path):
    with pytest.raises(UserError):
        read(f"name: !!python/object/apply:os.mkdir ['{tmp_path / 'ran'}']")
    assert not (tmp_path / "ran").exists()


def test_the_kind_of_output_is_inferred_from_the_targets(read):
    table = "x,a,b,steer\n1,1,1,0.5\n2,0,0,-0.5\n3,1,0,0.1\n"
    assert read("", table).head.kind == "axes"
    assert read("target: [a, b]", table).head.kind == "buttons"
    assert "task.buttons=[a,b]" in "".join(read("ignore: steer", table).inferred)


def test_an_action_column_that_is_not_the_last_is_pointed_out(read):
    assert not read().table.warnings
    (warning,) = read(table="Action,ammo\nflee,0\nshoot,2\n").table.warnings
    assert "task.target=Action" in warning


def test_a_dash_for_no_key_is_an_action_however_rare_the_others(read):
    dataset = read(table="x,key\n" + "1,-\n" * 40 + "2,jump\n")
    assert names(dataset.head.actions) == ["-", "jump"]


def test_a_written_task_reads_back_whatever_the_names(read, tmp_path):
    table = 'no,"a: b # c",距离 {m},动作\n1,[x,1.5,null\n0,*y,2,"it\'s, so"\n1,~,3,null\n'
    dataset = read(table=table)
    (tmp_path / "again.yaml").write_text(task_text(dataset, tmp_path), encoding="utf-8")
    again = load_dataset(load_task(tmp_path / "again.yaml"))
    assert again.head == dataset.head
    assert [s.model_copy(update={"declared": True}) for s in dataset.inputs] == list(again.inputs)


def test_contradicting_rows_are_counted_and_shown(read):
    dataset = read(table="x,action\n1,go\n2,go\n1,stay\n2,go\n1,go\n")
    groups = group_rows(dataset.states)
    count, (text,) = findings.contradictions(dataset, groups, findings.pair_rows(dataset, groups))
    assert count == 1
    assert "(3 rows)" in text
    assert "x=1: go (moves.csv, line 2) but stay (moves.csv, line 4)" in text


def test_a_constant_target_and_a_copied_one_are_named(read):
    with pytest.raises(UserError, match="the target turn is constant"):
        findings.table_warnings(read(table="x,turn\n1,0\n2,0\n"))
    rows = "".join(f"{n % 7},{n % 3 == 0},{n % 3 == 0},{n % 2 == 0}\n" for n in range(30))
    (warning,) = findings.table_warnings(read("buttons: [p1_*]", "x,p2_a,p1_a,p1_b\n" + rows))
    assert "p2_a copies p1_a" in warning


@pytest.mark.parametrize("fix_ranges", [True, False])
def test_a_threshold_that_the_task_sets_is_written_and_no_other(read, tmp_path, fix_ranges):
    dataset = read("buttons: {a: {threshold: 0.5}, b: {}}", "x,a,b\n1,1,1\n2,0,0\n")
    assert [button.threshold for button in dataset.head.buttons] == [0.5, 0.5]
    (tmp_path / "again.yaml").write_text(task_text(dataset, tmp_path if fix_ranges else None))
    again = load_task(tmp_path / "again.yaml")
    assert [button.threshold for button in again.buttons.values()] == [0.5, None]


def test_a_constant_input_is_named_in_a_table_of_two_rows(read):
    (warning,) = findings.table_warnings(read(table="x,map,foe,do\n1,3,orc,go\n2,3,orc,stay\n"))
    assert "constant in the table" in warning
    assert "map=3, foe=orc." in warning
