extends Node
## The game of test_agent_node.py. agent_probe.cs is the same.

const Agent := preload("addons/npcbrain/agent.gd")


class Probe:
	extends Node
	var agent := Agent.new()
	var kind := ""
	var life := 99  # frames
	var t := 0

	func begin_episode() -> void:
		t = 0

	func brain_inputs() -> Dictionary:
		var gap: Variant = null
		if t % 3:
			gap = t / -4.0
		return {"t": t, '血, "量"': t % 4 == 0, "gap": gap}

	func forbidden_controls() -> Array:
		var names := {"mixed": ["right", "fire"], "actions": ["right"], "buttons": ["fire"]}
		return names.get(kind, []) if t == 2 else []

	func player_controls() -> Dictionary:
		if t == 4:
			return {}
		return {"action": "right", "weapon": "bow", "fire": true, "steer": t / 4.0}

	func _physics_process(_delta: float) -> void:
		var c := agent.controls
		if t % 2 == 0 and not agent.ended:
			print("row ", JSON.stringify([kind, t, c]))
		if kind == "mixed":
			agent.add_reward(agent.actions.find(c.action) + 10 * int(c.weapon == "bow") + 100 * int(c.fire) + c.steer)
		t += 1
		if t == life:
			agent.end_episode()


func _ready() -> void:
	var task := OS.get_environment("PROBE")
	var kinds := ["mixed", "mixed", "actions"]
	if task == "play":
		kinds = ["mixed", "actions", "buttons", "axes"]
	for i in kinds.size():
		var probe := Probe.new()
		var agent := probe.agent
		probe.kind = kinds[i]
		if i == 1:
			probe.life = 5
		agent.decide_every = 2
		agent.max_decisions = 4
		agent.optional = ["gap"]
		agent.trainable = probe.kind == "mixed"
		agent.recordings = "res://taught"
		if probe.kind in ["mixed", "actions"]:
			agent.actions = ["left", "stay", "right"]
		if probe.kind == "mixed":
			agent.groups = {"weapon": ["sword", "bow"]}
		if probe.kind in ["mixed", "buttons"]:
			agent.buttons = ["fire"]
		if probe.kind in ["mixed", "axes"]:
			agent.axes = ["steer"]
		if task == "play" or probe.kind != "mixed":
			agent.brain = load("res://of_%s.gd" % probe.kind)
		elif task == "record":
			agent.mode = Agent.Mode.RECORD
		probe.add_child(agent)
		add_child(probe)


func _exit_tree() -> void:
	print("done")
