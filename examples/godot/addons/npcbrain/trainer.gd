extends Node
## The line to npcbrain, for all agents at once. The game stands still while it waits for an answer.
##
## A message is JSON in UTF-8, after its length as a little-endian uint32.

const EDITOR_PORT := 11008
const SPEED := 100  # at most, in the editor

static var _only: Node
static var _port := 0  # as given by a trainer that started the game

var _agents: Array[Node] = []
var _stream := StreamPeerTCP.new()
var _own_player := false
var _played := []  # by the player of each agent
var _decide_every := 1
var _frames := 0


# Before any scene is set up, so that all of the game repeats.
static func _static_init() -> void:
	var given := {}
	for argument in OS.get_cmdline_args():
		given[argument.get_slice("=", 0)] = argument.get_slice("=", 1).to_int()
	if "--port" in given and "--env_seed" in given:  # A game may have a --port of its own.
		_port = given["--port"]
		seed(given["--env_seed"])


static func started_the_game() -> bool:
	return _port > 0


## Only agents that join in the same frame as the first are trained.
static func join(agent: Node) -> bool:
	if not is_instance_valid(_only):
		_only = new()
		_only.call("_connect")
		agent.get_tree().root.add_child.call_deferred(_only)
	return _only.call("_admit", agent)


func _connect() -> void:
	process_physics_priority = -1
	var port := _port if _port else EDITOR_PORT
	_stream.connect_to_host("127.0.0.1", port)
	while _stream.poll() == OK and _stream.get_status() == StreamPeerTCP.STATUS_CONNECTING:
		OS.delay_msec(1)
	if _stream.get_status() == StreamPeerTCP.STATUS_CONNECTED:
		_stream.set_no_delay(true)
	else:
		push_warning("Nobody waits on port %d. First run: npcbrain train env=godot:" % port)


func _admit(agent: Node) -> bool:
	if is_inside_tree() or _stream.get_status() != StreamPeerTCP.STATUS_CONNECTED:
		return false
	_agents.append(agent)
	return true


func _physics_process(_delta: float) -> void:
	if _agents and _frames % _decide_every == 0:
		for i in _agents.size():
			if not is_instance_valid(_agents[i]):
				_quit("An agent in training was freed. Keep it, and reuse it in begin_episode().")
				return
		if _frames > 0:
			_report("step")
		while _answer(_receive()):
			pass
	_frames += 1


## Whether to wait for another message.
func _answer(message: Dictionary) -> bool:
	match message.get("type", "close"):
		"handshake":
			_own_player = message.get("own_player", false)
			if not (_port or _own_player):
				_hurry()
		"env_info":
			return _describe()
		"reset":
			if message.get("seed") != null:
				seed(int(message.seed))
			_played.clear()
			_report("reset")
		"action":
			_played.clear()
			for i in _agents.size():
				_played.append(_agents[i].call("_obey", {} if _own_player else message.action[i]))
			return false
		"close":
			return _quit("")
		var other:
			return _quit("The trainer sent %s, which this add-on does not know." % other)
	return true


## For a game that the editor has started. Each physics frame still counts for as long as before.
func _hurry() -> void:
	Engine.physics_ticks_per_second *= SPEED
	Engine.max_physics_steps_per_frame *= SPEED
	Engine.time_scale *= SPEED


func _describe() -> bool:
	var message := {"type": "env_info", "npcbrain": 1, "n_agents": _agents.size()}
	var firsts := {}  # by policy
	_decide_every = _agents[0].decide_every
	for agent in _agents:
		var said: Dictionary = agent.call("_describe")
		if not firsts.has(agent.policy):
			firsts[agent.policy] = [agent.get_path(), said]
		if said != firsts[agent.policy][1]:
			var pair := [firsts[agent.policy][0], agent.get_path()]
			return _quit("%s and %s differ. Give each kind a `policy` of its own." % pair)
		if agent.decide_every != _decide_every:
			return _quit("All agents that are trained need the same `decide_every`.")
		for key: String in said:
			message[key] = message.get(key, []) + [said[key]]
	_send(message)
	return true


func _report(type: String) -> void:
	var message := {"type": type, "obs": [], "reward": [], "done": [], "info": []}
	for i in _agents.size():
		var report: Dictionary = _agents[i].call("_report", type == "reset")
		if _own_player and _played:
			report.info.action = _played[i]
		for key: String in report:
			message[key].append(report[key])
	_send(message)


func _send(message: Dictionary) -> void:
	_stream.put_utf8_string(JSON.stringify(message, "", false))


## Empty once the trainer has gone.
func _receive() -> Dictionary:
	var length: Array = _stream.get_data(4)
	if length[0] != OK:
		return {}
	var message: Variant = JSON.parse_string(_stream.get_utf8_string(length[1].decode_u32(0)))
	return message if message is Dictionary else {}


func _quit(fault: String) -> bool:
	if fault:
		push_error(fault)
	_agents.clear()
	get_tree().quit(1 if fault else 0)
	return false
