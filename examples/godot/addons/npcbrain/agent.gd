class_name NpcAgent
extends Node
## Records a character's player, lets npcbrain train it, or plays its exported brain.
##
## Make it a child of the character, which reads [member controls]. Each sensor under the character
## is an input, and it may have these methods:
## [codeblock]
## func brain_inputs() -> Dictionary  # by name: a number, bool, word, vector, array or list; or null
## func player_controls() -> Dictionary  # like `controls`, or {} to leave it to the brain
## func forbidden_controls() -> Array  # the actions and buttons that are ruled out now
## func begin_episode() -> void  # sets the scene up afresh
## [/codeblock]

## With the sum of its rewards.
signal episode_ended(reward: float)

enum Mode {
	PLAY,  ## The brain plays, or the player if there is none.
	RECORD,  ## The player plays, and each decision is recorded.
	TRAIN,  ## For the editor: connects to a waiting `npcbrain train env=godot:`.
}

const _Controls := preload("controls.gd")
const _Pilot := preload("pilot.gd")
const _Recorder := preload("recorder.gd")
const _Senses := preload("senses.gd")
const _Trainer := preload("trainer.gd")
const _View := preload("view.gd")

@export var mode := Mode.PLAY
## A script from `npcbrain export --to gdscript`. It can be swapped during play.
@export var brain: Script:
	set(value):
		brain = value
		_pilot = null
## For the dice of a brain with chances. At -1, each character gets its own from randi().
@export var dice_seed := -1:
	set(value):
		dice_seed = value
		_pilot = null
## The folder for recordings and their task file. The brain gets its name.
@export var recordings := "user://character"
## npcbrain takes this character over when it starts the game, whatever the mode.
@export var trainable := true
## Agents of one policy share a brain, and a run learns one for each.
@export var policy := ""
## In physics frames. Keep it the same for recording, training and play.
@export_range(1, 60, 1, "or_greater") var decide_every := 4
## An episode is cut short after so many decisions. 0 is no limit.
@export_range(0, 10000, 1, "or_greater") var max_decisions := 0
## The inputs that may be null. A list's field is named as in enemies.hp.
@export var optional := PackedStringArray()
## The inputs that are one of some words, such as {"weapon": ["sword", "bow"]}. Give the word or its index.
@export var categories := {}
## The inputs that are arrays of dictionaries or objects, such as {"enemies": ["distance", "hp"]}.
@export var lists := {}
## Only so many items of a list are seen.
@export_range(1, 128) var max_items := 16

@export_group("Debugging")
## So much of the brain's play is kept for [method write_trace].
@export_range(0, 600, 1, "or_greater") var trace_seconds := 180
## F3 shows the live view and F4 writes the traces: in a debug build, and with this in any.
@export var keys_in_release := false

@export_group("Controls")
## One of these is in controls["action"].
@export var actions := PackedStringArray()
## Further sets of actions, such as {"weapon": ["sword", "bow"]}.
@export var groups := {}
## Each is the index of an item of its list, or -1 for none, such as {"target": "enemies"}.
@export var picks := {}
## Each is true or false.
@export var buttons := PackedStringArray()
## Each runs from -1 to 1.
@export var axes := PackedStringArray()

## What the character is to do until the next decision, by name.
var controls := {}
## The episode is over, and the next begins at the next decision.
var ended := false
## The seconds from one decision to the next. Give it as the input of `clock: {delta: …}`.
var delta: float:
	get:
		return get_physics_process_delta_time() * decide_every

var _set: _Controls
var _pilot: _Pilot
var _recorder: _Recorder
var _senses: _Senses  # now, or as the episode ended
var _sensors := {}  # by the name of their input
var _frames := 0
var _decisions := 0
var _reward := 0.0  # since the last decision
var _total := 0.0
var _cut_short := false
var _trained := false
@onready var _character := get_parent()


func _ready() -> void:
	process_physics_priority = -1  # The character then acts in the frame of the decision.
	controls = _Controls.new(self).completed({}, [])


## Counts for the latest decision.
func add_reward(amount: float) -> void:
	if not ended:
		_reward += amount
		_total += amount


## When the character has won or lost. Pass true if play is only [param cut_short], as by a time
## limit that the character cannot see. Leave the scene as it is: begin_episode() will be called.
func end_episode(cut_short := false) -> void:
	if _set and not ended:
		ended = true
		_cut_short = cut_short
		if _trained:
			_observe()
		episode_ended.emit(_total)


## The item that a pick took at the last decision, as brain_inputs() gave it. Null for none, and
## for an object that has been freed since.
func picked(pick: String) -> Variant:
	var items: Array = _senses.items.get(picks[pick], []) if _senses else []
	var item: Variant = items[controls[pick]] if controls[pick] in range(items.size()) else null
	if item is Dictionary and "@node" in item:  # of a sensor
		item = item["@node"]
	return item if typeof(item) == TYPE_DICTIONARY or is_instance_valid(item) else null


## The exported class's instance, for its scores and the like. Null until it has decided.
func playing() -> RefCounted:
	return _pilot.brain if _pilot else null


## Writes its last decisions as a table, by default under user://traces. Gives the file's path, or "".
func write_trace(path := "") -> String:
	return _pilot.write_trace(_character, path) if _pilot and not _pilot.fault else ""


## Shows or hides the live view of this character, once its brain has decided.
func show_view(shown := true) -> void:
	if _pilot:
		_View.watch(_character, _pilot)
	_View.show_for(_character if shown else null)


func _physics_process(_delta: float) -> void:
	if not _set and not _start():
		return
	if not _trained and _frames % decide_every == 0:
		_check_limit()
		if ended:
			_begin_episode()
		_decide()
	_frames += 1


func _start() -> bool:
	_set = _Controls.new(self)
	var fields := lists.duplicate()
	_find_sensors(_character)
	for input: String in _sensors:
		if _sensors[input].has_method("fields"):
			fields[input] = _sensors[input].call("fields")
	_senses = _Senses.new(fields, max_items, optional, categories)
	if _set.fault():
		return _fail(_set.fault())
	for pick: String in picks:
		if picks[pick] not in fields:
			return _fail("%s picks from %s, which is not in `lists`." % [pick, picks[pick]])
	_begin_episode()
	if mode == Mode.TRAIN or (trainable and _Trainer.started_the_game()):
		_trained = _Trainer.join(self)
	return true


## Those of another character that lies within this one are its own.
func _find_sensors(node: Node) -> void:
	if node.has_method("sense") and node.has_method("attach"):
		node.call("attach", _character)
		_sensors[String(node.name).to_snake_case()] = node
	var children := node.get_children()
	if node == _character or not children.any(func(child: Node) -> bool: return child.get_script() == get_script()):
		children.map(_find_sensors)


func _fail(fault: String) -> bool:
	push_error("%s: %s" % [get_path(), fault])
	set_physics_process(false)
	if _Trainer.started_the_game():
		get_tree().quit(1)
	return false


func _check_limit() -> void:
	if max_decisions > 0 and _decisions >= max_decisions:
		end_episode(true)


func _begin_episode() -> void:
	ended = false
	_decisions = 0
	_reward = 0.0
	_total = 0.0
	if _pilot:
		_pilot.forget()
	if _recorder:
		_recorder.break_off()
	if _character.has_method("begin_episode"):
		_character.call("begin_episode")


func _observe() -> bool:
	var own: Variant = _ask("brain_inputs", {})
	if not own is Dictionary:
		return _fail("brain_inputs() must return a Dictionary of inputs.")
	var given: Dictionary = own.duplicate()
	for input: String in _sensors:
		given[input] = _sensors[input].call("sense")
	var fault := _senses.read(given)
	return _fail(fault) if fault else true


func _ask(method: String, otherwise: Variant) -> Variant:
	return _character.call(method) if _character.has_method(method) else otherwise


func _forbidden() -> Array:
	var names := Array(_ask("forbidden_controls", []))
	for each: String in names:
		if not _set.find(each) or each in axes or _set.find(each)[0] in picks:
			_fail("forbidden_controls() gives %s, which is no action or button." % each)
	return names


## Sets the controls, and returns whether the player chose them.
func _choose(ask_player: bool) -> bool:
	var forbidden := _forbidden()
	if brain:
		if not _pilot:
			_pilot = _Pilot.new(brain, _senses, _set, dice_seed, ceili(trace_seconds / delta))
			if not _pilot.fault and (keys_in_release or OS.is_debug_build()):
				_View.watch(_character, _pilot)
		if _pilot.fault:
			return _fail("%s %s" % [brain.resource_path, _pilot.fault])
		controls = _pilot.decide(forbidden)
		if not ask_player:
			return false
	var chosen: Dictionary = _ask("player_controls", {})
	if _set.fault_in(chosen):
		return _fail("player_controls() %s" % _set.fault_in(chosen))
	if chosen or not brain:
		controls = _set.completed(chosen, forbidden)
	return not chosen.is_empty()


func _decide() -> void:
	_decisions += 1
	if _observe() and _choose(mode == Mode.RECORD) and mode == Mode.RECORD:
		if not _recorder:
			_recorder = _Recorder.new(recordings, _senses, _set)
		if not _recorder.write(controls):
			_fail("cannot write to the folder %s." % recordings)
	elif _recorder:
		_recorder.break_off()


# The rest is what the trainer asks of each agent.


func _describe() -> Dictionary:
	_observe()
	return {"observation_space": _senses.space(), "action_space": _set.space(), "agent_policy_names": policy}


func _report(afresh: bool) -> Dictionary:
	_check_limit()
	var report := {"reward": _reward, "done": ended, "info": {}}
	_reward = 0.0
	if ended and not afresh:
		report.info = {"terminal_observation": _senses.observation(), "TimeLimit.truncated": _cut_short}
	if ended or afresh:
		_begin_episode()
	_observe()
	report.obs = _senses.observation()
	if _character.has_method("forbidden_controls"):
		report.info.action_mask = _set.mask(_forbidden())
	return report


## With no order, the player acts. Returns what the player did.
func _obey(order: Dictionary) -> Dictionary:
	_decisions += 1
	if order:
		controls = _set.from_order(order)
		return {}
	if not (brain or _character.has_method("player_controls")):
		_fail("its parent needs the method player_controls().")
	_choose(true)
	return _set.to_order(controls)
