extends RefCounted
## One character of an exported brain. It pairs the brain's inputs and outputs with the game's by
## name, since a retrained brain may have fewer inputs and actions, and in another order.

const _Controls := preload("controls.gd")
const _Reloading := preload("reloading.gd")
const _Senses := preload("senses.gd")
const _Trace := preload("trace.gd")

var brain: RefCounted
var fault := ""  # It goes on from the brain's name.

var _exported: Script  # as the game gave it
var _script: Script  # as its file is now
var _about: Dictionary
var _senses: _Senses
var _controls: _Controls
var _dice_seed: int
var _memory: PackedFloat32Array
var _names: Array  # of the brain's inputs
var _places := PackedInt32Array()  # of each of those, among the game's
var _recoded := {}  # for a category among them: the brain's index for each of the game's
var _inputs := PackedFloat32Array()
var _output_names: Array
var _outputs: Array[PackedStringArray] = []  # the control of each, and its action or ""
var _choices := {}  # by control, in the order of the results: the brain's actions for it
var _kind := ""
var _forbidden := []
var _chosen := {}
var _trace: _Trace
var _traced: int
var _episode := 1


## It keeps a trace of so many decisions.
func _init(exported: Script, senses: _Senses, controls: _Controls, dice_seed: int, traced: int) -> void:
	_exported = exported
	_senses = senses
	_controls = controls
	_dice_seed = dice_seed if dice_seed >= 0 or not _has_dice(exported) else randi() >> 1
	_traced = traced
	fault = _take_up(_Reloading.latest(exported))


func _take_up(script: Script) -> String:
	var remembered: Variant = _about.get("memory")
	_script = script
	var found := _pair(script.get_script_constant_map())
	if found:
		return found
	brain = script.call("new")
	if not (_memory and brain.call("memory_fits", _memory)):
		_memory = brain.callv("new_memory", [maxi(_dice_seed, 0)] if _has_dice(script) else [])
	if not _trace or remembered != _about.get("memory"):
		_trace = _Trace.new(_traced)
	# This is not in assert(), which a release build leaves out.
	if not brain.call("self_test"):
		return "does not decide as the trained brain did, in this build."
	return ""


func _has_dice(script: Script) -> bool:
	for method in script.get_script_method_list():
		if method.name == "new_memory":
			return not method.args.is_empty()
	return false


func _pair(constants: Dictionary) -> String:
	if "MEMORY_COUNT" not in constants or "ONE" in constants:
		return "is no brain for this node. Export it with --to gdscript, and without --integer."
	_about = constants.get("ABOUT", {})
	_names = constants.INPUT_NAMES
	_places.clear()
	_recoded.clear()
	for input: String in _names:
		if input not in _senses.names and not _senses.is_beyond(input):
			return "needs the input %s, and the character gives %s." % [input, _senses.keys]
		var values := _senses.values_of(input)
		var own: Array = _about.get("categories", {}).get(_senses.field_of(input), [])
		if values and own:
			_recoded[_places.size()] = range(values.size()).map(
				func(index: int) -> int: return own.find(values[index] if values[index] in own else str(index))
			)
		_places.append(_senses.names.find(input))
	_inputs.resize(_places.size())
	for kind: String in ["ACTION", "BUTTON", "AXIS", "OUTPUT"]:
		if kind + "_NAMES" in constants:
			_kind = kind
	_output_names = constants[_kind + "_NAMES"]
	_outputs.clear()
	_choices.clear()
	for output: String in _output_names:
		var found := _controls.find(output)
		if not found:
			return "has the output %s, which is none of the agent's." % output
		_outputs.append(found)
		_choices[found[0]] = _choices.get(found[0], []) + [found[1]]
	for control in _controls.names():
		if control not in _choices:
			return "has no output for %s." % control
	return ""


## The dice roll on.
func forget() -> void:
	_episode += 1
	if _memory:
		_memory[0] = 0


## On what the senses have last read.
func decide(forbidden: Array) -> Dictionary:
	var latest := _Reloading.latest(_exported)
	if latest != _script and latest != get_meta("refused", _script):
		var earlier := _script
		var refusal := _take_up(latest)
		if refusal:
			push_warning("%s %s The earlier brain plays on." % [_exported.resource_path, refusal])
			set_meta("refused", latest)
			_take_up(earlier)
	var values := _senses.values
	for i in _places.size():
		_inputs[i] = NAN if values[_places[i]] == null else float(values[_places[i]])
	for i: int in _recoded:
		if not is_nan(_inputs[i]):
			_inputs[i] = _recoded[i][int(_inputs[i])]
	var allowed := []
	if forbidden:
		for output in _outputs:
			allowed.append(_controls.allows(output[0], output[1], forbidden))

	var results: Variant = PackedFloat32Array()
	if _kind == "BUTTON":
		results = [] as Array[bool]
	var options := [allowed] if _controls.groups or _controls.buttons else []
	if _kind == "ACTION":
		results = [brain.callv("step", [_memory, _inputs] + options)]
	else:
		brain.callv("step", [_memory, _inputs, results] + options)

	var chosen := {}
	for control: String in _choices:
		var result: Variant = results[chosen.size()]
		chosen[control] = _choices[control][int(result)] if control in _controls.groups else result
	_forbidden = forbidden
	_chosen = _controls.completed(chosen, [])
	if _traced:
		_trace.add([_Trace.now(), _episode, "|".join(forbidden), _senses.row(), _readings(), _controls.row(_chosen)])
	return _chosen.duplicate()


## What each memory read in the last decision.
func _readings() -> PackedFloat32Array:
	return brain.get("state").slice(_names.size()) if _about.get("memory") else PackedFloat32Array()


## Gives the file's path, or "". With no `path`, it is a new one under user://traces.
func write_trace(node: Node, path: String) -> String:
	if not path:
		var stamp := Time.get_datetime_string_from_system().replace(":", "-")
		path = "user://traces/%s/%s_%d.csv" % [stamp, node.name.validate_filename(), node.get_instance_id()]
	var columns := PackedStringArray(["trace_time", "trace_episode", "trace_forbidden"] + _senses.columns())
	if not _trace.write(path, columns + PackedStringArray(_about.get("memory", [])) + _controls.names()):
		push_error("The trace cannot be written to %s." % path)
		return ""
	print("Wrote the trace of %s to %s" % [node.name, ProjectSettings.globalize_path(path)])
	return ProjectSettings.globalize_path(path)


## The last decision, as the live view shows it.
func thought() -> Dictionary:
	var found := {"inputs": _senses.shown(), "memory": {}, "remarks": [], "outputs": []}
	if not _chosen:
		return found
	var readings := _readings()
	for i in readings.size():
		var name: String = _about.memory[i]
		var values: Array = _about.categories.get(name, [])
		var word: String = values[int(readings[i])] if values and readings[i] >= 0 else _Senses.text(readings[i])
		found.memory[name] = "never" if readings[i] >= 1e37 else word
	var line: int = brain.get("row") if "row" in brain else 0
	if line > 0:
		found.remarks.append("line %d decides: %s" % [line, _about.get("rows", {}).get(str(line), "")])
	if not brain.get("in_range"):
		found.remarks.append("An input is out of the range that it knows.")
	if brain.get("fell_back"):
		found.remarks.append("It fell back.")
	for i in _outputs.size():
		var control := _outputs[i][0]
		var result: Variant = _chosen[control]
		var taken: bool = result is float or (result is bool and result) or (result is String and result == _outputs[i][1])
		if control in _controls.picks:
			taken = _output_names[i].get_extension() == (str(result) if result >= 0 else "none")
		if taken or control not in _controls.picks:
			var barred := "" if taken else _why_not(i, line)
			found.outputs.append({"name": _output_names[i], "score": brain.get("scores")[i], "taken": taken, "barred": barred})
	return found


## Empty where it was free to take that output, and did not.
func _why_not(output: int, line: int) -> String:
	var control := _outputs[output][0]
	var name: String = _output_names[output]
	if not _controls.allows(control, _outputs[output][1], _forbidden):
		return "the game forbids it"
	if "forbidden" in brain and brain.get("forbidden")[output]:
		return "requires " + _about.get("requires", {}).get(name, "something else")
	var scores: Variant = brain.get("scores")
	var rules: Dictionary = _about.get("rules", {})
	var rival := _outputs.find(PackedStringArray([control, _chosen[control]])) if control in _controls.groups else -1
	if rival >= 0 and "insisted" in brain and brain.get("insisted")[rival]:
		return ", or ".join(rules.get(_output_names[rival], {}).get("always", []))
	if line > 0 and scores[output] == 0:
		return "not in that line"
	return ", or ".join(rules.get(name, {}).get("never", [])) if rival >= 0 and scores[rival] < scores[output] else ""
