extends RefCounted
## One character of an exported brain. It pairs the brain's inputs and outputs with the game's by
## name, since a retrained brain may have fewer inputs and actions, and in another order.

const _Controls := preload("controls.gd")
const _Senses := preload("senses.gd")

var brain: RefCounted
var fault := ""  # It goes on from the brain's name.

var _controls: _Controls
var _memory: PackedFloat32Array
var _places := PackedInt32Array()  # of each of the brain's inputs, among the game's
var _inputs := PackedFloat32Array()
var _outputs: Array[PackedStringArray] = []  # the control of each, and its action or ""
var _choices := {}  # by control, in the order of the results: the brain's actions for it
var _kind := ""


func _init(exported: Script, senses: _Senses, controls: _Controls, dice_seed: int) -> void:
	_controls = controls
	fault = _pair(exported.get_script_constant_map(), senses)
	if not fault:
		brain = exported.call("new")
		var seeds := [dice_seed if dice_seed >= 0 else randi() >> 1] if _has_dice(exported) else []
		_memory = brain.callv("new_memory", seeds)
		if not brain.call("self_test"):  # not in assert(), which a release build leaves out
			fault = "does not decide as the trained brain did, in this build."


func _has_dice(exported: Script) -> bool:
	for method in exported.get_script_method_list():
		if method.name == "new_memory":
			return not method.args.is_empty()
	return false


func _pair(constants: Dictionary, senses: _Senses) -> String:
	if "MEMORY_COUNT" not in constants or "ONE" in constants:
		return "is no brain for this node. Export it with --to gdscript, and without --integer."
	for input: String in constants.INPUT_NAMES:
		if input not in senses.names and not senses.is_beyond(input):
			return "needs the input %s, and the character gives %s." % [input, senses.keys]
		_places.append(senses.names.find(input))
	_inputs.resize(_places.size())
	for kind: String in ["ACTION", "BUTTON", "AXIS", "OUTPUT"]:
		if kind + "_NAMES" in constants:
			_kind = kind
	for output: String in constants[_kind + "_NAMES"]:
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
	if _memory:
		_memory[0] = 0


func decide(inputs: Array, forbidden: Array) -> Dictionary:
	for i in _places.size():
		_inputs[i] = NAN if inputs[_places[i]] == null else float(inputs[_places[i]])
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
	return _controls.completed(chosen, [])
