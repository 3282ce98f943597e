"""What game code may name in an export is still declared there. tests/export runs the code."""

import re

import pytest
from api_page import SAMPLES, listed
from random_brains import number, random_record

from npcbrain import Brain
from npcbrain.export import export, render

# name(arguments) and name{fields}
RELEASED = {
    "c": """
        npc_decision_decide(inputs) npc_decision_decide_with(inputs,options,report)
        npc_decision_decide_crowd(inputs,count,actions) npc_decision_self_test()
        npc_decision_learn(weights,inputs,action,rate) npc_decision_reset_weights(weights)
        npc_decision_weights_fit(weights,count)
        npc_decision_decide_crowd_with(inputs,count,actions,weights)
        npc_decision_input_names npc_decision_action_names NPC_DECISION_INPUT_HEALTH
        NPC_DECISION_ACTION_SHOOT NPC_DECISION_INPUT_COUNT NPC_DECISION_ACTION_COUNT
        NPC_DECISION_WEIGHT_COUNT NPC_DECISION_LEARNING_RATE
        npc_decision_options{allowed,current,margin,temperature,random,weights}
        npc_decision_report{scores,forbidden,in_range,fell_back}
        npc_decision_memory{slots} npc_decision_reset(memory) npc_decision_step(memory,inputs)
        npc_decision_step_with(memory,inputs,options,report)
        npc_decision_step_crowd(memories,inputs,count,actions) NPC_DECISION_MEMORY_COUNT
        NPC_DECISION_SAMPLE npc_decision_memory_fits(memory)
    """,
    "csharp": """
        NpcDecisionBrain Decide(inputs,allowed,current,margin,temperature,random)
        DecideCrowd(inputs,count,actions) SelfTest() Learn(inputs,action,rate) ResetWeights()
        LoadWeights(loaded) Scores Forbidden InRange FellBack Weights Input{Health} Action{Shoot}
        InputCount ActionCount WeightCount InputNames ActionNames LearningRate
        NewMemory(count) Reset(memory,character) StepCrowd(memories,inputs,count,actions)
        Step(memory,inputs,allowed,current,margin,temperature,random) MemoryCount
        Sample MemoryFits(memory)
    """,
    "gdscript": """
        NpcDecisionBrain decide(inputs,allowed,current,margin,temperature,random) self_test()
        learn(inputs,action,rate) reset_weights() weights_fit(loaded) scores forbidden in_range
        fell_back weights INPUT_HEALTH ACTION_SHOOT INPUT_COUNT ACTION_COUNT INPUT_NAMES
        ACTION_NAMES LEARNING_RATE
        new_memory() reset(memory) step(memory,inputs,allowed,current,margin,temperature,random)
        MEMORY_COUNT
        SAMPLE memory_fits(memory)
    """,
    "lua": """
        decide(inputs,options) self_test() learn(weights,inputs,action,rate) new_weights()
        weights_fit(weights) NAME INPUTS ACTIONS INPUT ACTION LEARNING_RATE
        last{scores,forbidden,in_range,fell_back}
        spawn(saved)
        SAMPLE
    """,
    "js": """
        decide(inputs,options) selfTest() learn(weights,inputs,action,rate) newWeights()
        weightsFit(weights) NAME KIND INPUTS ACTIONS OUTPUTS INPUT ACTION CATEGORIES LEARNING_RATE
        last{scores,forbidden,inRange,fellBack} Input Action
        Options{allowed,current,margin,temperature,random,weights}
        spawn(saved) Character{memory,decide,reset} STATE
        SAMPLE
    """,
    "jass": """
        NpcDecision_Decide() NpcDecision_DecideWith(current,margin,temperature,random)
        NpcDecision_SelfTest() NpcDecision_Init() NpcDecision_inputs NpcDecision_blocked
        NpcDecision_scores NpcDecision_forbidden NpcDecision_inRange NpcDecision_fellBack
        NpcDecision_inputNames NpcDecision_actionNames NpcDecision_INPUT_HEALTH
        NpcDecision_ACTION_SHOOT NpcDecision_INPUT_COUNT NpcDecision_ACTION_COUNT
        NpcDecision_Step(character) NpcDecision_Reset(character) NpcDecision_MEMORY_COUNT
        NpcDecision_StepWith(character,current,margin,temperature,random)
        NpcDecision_SAMPLE NpcDecision_MemoryFits(character)
    """,
    "rust": """
        Brain{scores,forbidden,in_range,fell_back} new() decide(inputs)
        decide_with(inputs,options) self_test() learn(weights,inputs,action,rate) Action{Shoot}
        Options{allowed,current,draw,weights} INPUT_HEALTH ACTION_SHOOT INPUT_COUNT ACTION_COUNT
        INPUT_NAMES ACTION_NAMES LEARNING_RATE weights_fit(weights) Weights WEIGHTS
        Memory NO_PAST MEMORY_COUNT step(memory,inputs) step_with(memory,inputs,options)
        SAMPLE memory_fits(memory)
    """,
    "onnx": """
        inputs allowed action scores forbidden in_range fell_back
        input_names action_names categories self_test
        sample
    """,
}
FILES = {
    "c": ["npc_decision.h"],
    "csharp": ["NpcDecisionBrain.cs"],
    "gdscript": ["npc_decision.gd"],
    "lua": ["npc_decision.lua"],
    "js": ["npc_decision.mjs", "npc_decision.d.mts"],
    "jass": ["npc_decision.j"],
    "rust": ["npc_decision.rs"],
}
COMMENTS = {"c": r"/\*(?s:.*?)\*/|//.*", "gdscript": r"#.*", "lua": r"--.*"}
# What stands before a name that game code can reach.
PUBLIC = {
    "c": r"\b",
    "csharp": r"\bpublic [^=(\n]*?\b",
    "gdscript": r"(?m:^)(?:class_name|const|var|func|static func) ",
    "lua": r"(?m:^)(?:function )?brain\.",
    "js": r"\bexport \w+ ",
    "rust": r"\bpub (?:const fn|\w+) ",
    "jass": r"\b(?:function|array|integer|boolean) ",
}


@pytest.fixture
def exported(tmp_path):
    def files(target):
        record = Brain.load(SAMPLES / "npc_decision").record
        export(record, target, tmp_path, learn=target not in ("jass", "onnx"))
        return tmp_path

    return files


def declares(target, code, entry):
    name, bracket, inside = re.fullmatch(r"(\w+)([({]?)(.*?)[)}]?", entry).groups()
    parts = ".*?".join(rf"\b_?{part}\b" for part in inside.split(",") if part)
    start = PUBLIC[target] + name + r"\b"
    if bracket == "(":
        found = re.search(start + r"(?:\(([^)]*)\)| takes (.*) returns)", code)
        return bool(found and re.search(parts, found[1] or found[2] or "", re.DOTALL))
    if bracket == "{":
        bodies = re.findall(
            rf"\b{name}\b(?:<'a>)?[\s=:]*\{{([^}}]*)\}}|\{{([^{{}}]*)\}} {name};", code
        )
        if not any(re.search(parts, "".join(body), re.DOTALL) for body in bodies):
            return False
    return bool(re.search(start, code))


@pytest.mark.parametrize("target", FILES)
def test_an_export_declares_every_released_name_with_its_arguments_in_order(exported, target):
    folder = exported(target)
    text = "\n".join((folder / name).read_text("utf-8") for name in FILES[target])
    code = re.sub(COMMENTS.get(target, COMMENTS["c"]), "", text)
    assert [entry for entry in RELEASED[target].split() if not declares(target, code, entry)] == []


def test_the_onnx_model_has_its_released_tensors_and_metadata(exported):
    onnx = pytest.importorskip("onnx")
    model = onnx.load(exported("onnx") / "npc_decision.onnx")
    names = {tensor.name for tensor in (*model.graph.input, *model.graph.output)}
    assert names | {entry.key for entry in model.metadata_props} >= set(RELEASED["onnx"].split())


# What a brain with memory, optional inputs, `always` rules and several outputs declares as well.
LATER = {
    "c": """
        made_step(memory,inputs,results) made_step_crowd_with(memories,inputs,count,results,weights)
        made_learn(weights,decision,targets,rate) made_report{insisted,state} MADE_ABSENT
        MADE_STATE_COUNT MADE_RESULT_COUNT MADE_RESULT_MOVE MADE_ACTION_MOVE_LEFT MADE_OUTPUT_FIRE
    """,
    "csharp": """
        Insisted State Absent StateCount ResultCount Result{Move} Action{MoveLeft} Output{Fire}
    """,
    "gdscript": """
        insisted state ABSENT STATE_COUNT RESULT_COUNT RESULT_MOVE ACTION_MOVE_LEFT OUTPUT_FIRE
    """,
    "lua": "STATE RESULTS RESULT GROUPS OUTPUTS OUTPUT last{insisted,state}",
    "js": "RESULTS RESULT GROUPS OUTPUT last{insisted,state}",
    "jass": """
        Made_insisted Made_state Made_memory Made_results Made_currents Made_CHARACTER_COUNT
        Made_RESULT_MOVE Made_ACTION_MOVE_LEFT Made_OUTPUT_FIRE
    """,
    "rust": "Brain{insisted,state} ABSENT STATE_COUNT RESULT_MOVE ACTION_MOVE_LEFT OUTPUT_FIRE",
}


@pytest.mark.parametrize("target", LATER)
def test_a_brain_of_version_2_declares_its_further_names(target):
    record = random_record(
        [number("x", optional=True)],
        {"drift": "change(x)"},
        groups={"move": {"stay": None, "left": None}, "arm": {"keep": None}},
        buttons={"fire": None},
        always=[("x > 0", "fire")],
    )
    files = render(record, target, learn=target != "jass").values()
    text = "\n".join(content for content in files if isinstance(content, str))
    code = re.sub(COMMENTS.get(target, COMMENTS["c"]), "", text)
    assert [entry for entry in LATER[target].split() if not declares(target, code, entry)] == []


def test_the_page_lists_these_names():
    page = {
        target: [entry.replace(" ", "") for entry in entries]
        for target, entries in listed("Generated code").items()
    }
    assert page == {target: text.split() for target, text in RELEASED.items()}
