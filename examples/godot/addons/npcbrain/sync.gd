class_name NpcSync
extends Node
## Takes the place of the Sync node of Godot RL Agents, and plays exported brains with no Python.

## With the sum of its rewards.
signal episode_ended(agent: Node, reward: float)

const _Controls := preload("controls.gd")
const _Pilot := preload("pilot.gd")
const _Senses := preload("senses.gd")
const _View := preload("view.gd")

## Scripts from `npcbrain export --to gdscript`. An agent gets the one that learned as its
## `policy_name`, or else the first that fits what it observes and does.
@export var brains: Array[Script] = []
## As Sync had it in training.
@export_range(1, 10, 1, "or_greater") var action_repeat := 8
@export_range(0, 10, 0.1, "or_greater") var speed_up := 1.0
## As an NpcAgent's.
@export_range(0, 600, 1, "or_greater") var trace_seconds := 180
@export var keys_in_release := false

var _seats := {}  # by agent: its pilot, senses, names of inputs, action space and reward
var _frames := 0


func _ready() -> void:
	if speed_up != 1:
		Engine.physics_ticks_per_second = roundi(speed_up * 60)
		Engine.time_scale = speed_up


func _physics_process(_delta: float) -> void:
	_frames += 1
	if (_frames - 1) % action_repeat:
		return
	for agent: Variant in _seats.keys():
		if not is_instance_valid(agent):
			_seats.erase(agent)
	for agent in get_tree().get_nodes_in_group("AGENT"):  # Some join late.
		if agent not in _seats:
			_seats[agent] = _seat(agent)
	# As with Sync, all rewards are taken before anyone observes, and all observe before anyone acts.
	var playing := _seats.keys().filter(func(agent: Node) -> bool: return _seats[agent] and agent.is_inside_tree())
	playing.map(_score)
	var actions := playing.map(_decide)
	for i in playing.size():
		playing[i].set_action(actions[i])


## Empty for an agent that a person plays.
func _seat(agent: Node) -> Dictionary:
	var modes: Dictionary = agent.get("ControlModes") if "ControlModes" in agent else {}
	if modes and agent.control_mode in [modes.get("HUMAN"), modes.get("RECORD_EXPERT_DEMOS")]:
		return {}
	if modes:
		agent.control_mode = modes.ONNX_INFERENCE
	var space: Dictionary = agent.get_action_space()
	var controls := _Controls.new(_outputs(space))
	var seen := _observation(agent)
	var faults := PackedStringArray()
	for brain in _own_first(agent):
		var names: Array = brain.get_script_constant_map().get("INPUT_NAMES", [])
		if names.size() != seen.size():  # It uses only some, which then have the game's names.
			names = range(seen.size()).map(func(i: int) -> String: return "x%d" % i)
		var senses := _Senses.new({}, 0, [])
		senses.read(_named(names, seen))
		var pilot := _Pilot.new(brain, senses, controls, -1, roundi(trace_seconds * 60.0 / action_repeat))
		if not pilot.fault:
			agent.set_heuristic("model")
			if keys_in_release or OS.is_debug_build():
				_View.watch(agent, pilot)
			return {"pilot": pilot, "senses": senses, "names": names, "space": space, "reward": 0.0}
		faults.append("%s %s" % [brain.resource_path, pilot.fault])
	push_error("No brain of %s fits %s. %s" % [get_path(), agent.get_path(), " ".join(faults)])
	return {}


## The brains, in the order in which to try them.
func _own_first(agent: Node) -> Array[Script]:
	var found: Array[Script] = []
	for brain in brains:
		var about: Dictionary = brain.get_script_constant_map().get("ABOUT", {})
		found.insert(0 if "side" in about and about.side == agent.get("policy_name") else found.size(), brain)
	return found


## As npcbrain names them in such a game.
static func _outputs(space: Dictionary) -> Dictionary:
	var found := {"groups": {}, "picks": {}, "buttons": [], "axes": [], "max_items": 0}
	for key: String in space:
		if space[key].action_type == "discrete":
			found.groups[key] = range(space[key]["size"]).map(func(i: int) -> String: return str(i))
		else:
			found.axes += _axes(key, space[key]["size"])
	return found


static func _axes(key: String, size: int) -> Array:
	return [key] if size == 1 else range(size).map(func(i: int) -> String: return "%s_%d" % [key, i])


static func _observation(agent: Node) -> Array:
	var given: Dictionary = agent.get_obs()
	var keys := given.keys()
	keys.sort()
	var numbers := []
	for key: String in keys:
		numbers += Array(given[key]) if typeof(given[key]) >= TYPE_ARRAY else [given[key]]
	return numbers


static func _named(names: Array, numbers: Array) -> Dictionary:
	var named := {}
	for i in names.size():
		named[names[i]] = numbers[i]
	return named


## Many games move on in get_reward(), so it is asked as in training.
func _score(agent: Node) -> void:
	var seat: Dictionary = _seats[agent]
	seat.reward += agent.get_reward()
	agent.zero_reward()
	if agent.get_done():
		agent.set_done_false()
		episode_ended.emit(agent, seat.reward)
		seat.reward = 0.0
		seat.pilot.forget()


func _decide(agent: Node) -> Dictionary:
	var seat: Dictionary = _seats[agent]
	seat.senses.read(_named(seat.names, _observation(agent)))
	var controls: Dictionary = seat.pilot.decide([])
	var action := {}
	for key: String in seat.space:
		if seat.space[key].action_type == "discrete":
			action[key] = int(controls[key])
		else:
			action[key] = _axes(key, seat.space[key]["size"]).map(func(axis: String) -> float: return controls[axis])
	return action
