extends Node
## Two kinds of agent, as Godot RL Agents has them. The second joins late.

var frames := 0


class Controller extends Node:
	enum ControlModes { INHERIT_FROM_SYNC, HUMAN, TRAINING, ONNX_INFERENCE }
	var control_mode := ControlModes.INHERIT_FROM_SYNC
	var space: Dictionary
	var heuristic := "human"
	var done := false

	func get_obs() -> Dictionary: return {"z": [get_parent().frames - 4], "obs": [0]}
	func get_action_space() -> Dictionary: return space
	func get_reward() -> float: return 1
	func zero_reward() -> void: pass
	func get_done() -> bool: return done
	func set_done_false() -> void: done = false
	func set_heuristic(given: String) -> void: heuristic = given

	func set_action(action: Dictionary) -> void:
		assert(heuristic == "model" and control_mode == ControlModes.ONNX_INFERENCE)
		print("did ", JSON.stringify([get_parent().frames, action]))
		done = get_parent().frames == 8


func _ready() -> void:
	var sync := preload("addons/npcbrain/sync.gd").new()
	sync.brains = [load("res://jumper.gd"), load("res://walker.gd")]
	sync.process_physics_priority = -1
	sync.episode_ended.connect(func(_agent: Node, reward: float) -> void: print("ended %d" % reward))
	add_child(sync)
	_add({"move": {"size": 3, "action_type": "discrete"}, "gait": {"size": 2, "action_type": "discrete"}})


func _add(space: Dictionary) -> void:
	var agent := Controller.new()
	agent.space = space
	agent.add_to_group("AGENT")
	add_child(agent)


func _physics_process(_delta: float) -> void:
	frames += 1
	if frames == 12:
		_add({"push": {"size": 2, "action_type": "continuous"}})


func _exit_tree() -> void:
	print("done")
