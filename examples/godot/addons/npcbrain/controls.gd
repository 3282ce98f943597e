extends RefCounted
## What a character can do. An order is its controls as a trainer has them: an index for each
## group and pick, 0 or 1 for each button, and a list of one number for each axis.

var groups: Dictionary = {}  # a PackedStringArray of actions for each name
var picks: Dictionary  # the list of each
var buttons: PackedStringArray
var axes: PackedStringArray

var _max_items: int
var _outputs := {}  # what find() gives


## From an NpcAgent, or a Dictionary of its properties.
func _init(agent: Variant) -> void:
	if agent.get("actions"):
		groups["action"] = agent.get("actions")
	for group: String in agent.get("groups"):
		groups[group] = PackedStringArray(agent.get("groups")[group])
	picks = agent.get("picks")
	buttons = agent.get("buttons")
	axes = agent.get("axes")
	_max_items = agent.get("max_items")
	for group: String in groups:
		for action: String in groups[group]:
			_outputs[action] = PackedStringArray([group, action])
			_outputs[group + "." + action] = _outputs[action]
	for control in buttons + axes:
		_outputs[control] = PackedStringArray([control, ""])


func names() -> PackedStringArray:
	return PackedStringArray(groups.keys() + picks.keys()) + buttons + axes


func fault() -> String:
	for list: PackedStringArray in groups.values() + [names()]:
		if list.is_empty():
			return "give it actions, picks, buttons or axes, and each group at least one action."
		for each in list:
			if list.count(each) > 1:
				return "the name %s is used twice." % each
	return ""


func fault_in(chosen: Dictionary) -> String:
	for key: String in chosen:
		if key not in names():
			return "gives %s, which is none of %s." % [key, names()]
		if key in groups and str(chosen[key]) not in groups[key]:
			return "gives %s for %s, which is none of %s." % [chosen[key], key, groups[key]]
		if key in picks and not chosen[key] is int:
			return "gives %s for %s, which is no item's index, nor -1." % [chosen[key], key]
	return ""


## The control that an output's name stands for, and its action or "". Empty if there is none.
func find(output: String) -> PackedStringArray:
	if output.get_basename() in picks:  # such as target.3 or target.none
		return PackedStringArray([output.get_basename(), ""])
	return _outputs.get(output, PackedStringArray())


func allows(control: String, action: String, forbidden: Array) -> bool:
	if not action:
		return control not in forbidden
	return action not in forbidden and control + "." + action not in forbidden


## What is left out or forbidden becomes the first allowed action, no item, an up button, or 0.
func completed(chosen: Dictionary, forbidden: Array) -> Dictionary:
	var controls := {}
	for group: String in groups:
		controls[group] = str(chosen.get(group, groups[group][0] if groups[group] else ""))
		for action: String in groups[group]:
			if allows(group, controls[group], forbidden):
				break
			controls[group] = action
	for pick: String in picks:
		var index := int(chosen.get(pick, -1))
		controls[pick] = index if index in range(_max_items) else -1
	for button in buttons:
		controls[button] = bool(chosen.get(button, false)) and button not in forbidden
	for axis in axes:
		controls[axis] = clampf(chosen.get(axis, 0.0), -1.0, 1.0)
	return controls


## Its cells in a table whose columns are `names()`.
func row(controls: Dictionary) -> Array:
	var cells := []
	for control: String in controls:
		cells.append(null if control in picks and controls[control] < 0 else controls[control])
	return cells


func space() -> Dictionary:
	var parts := {}
	for group: String in groups:
		parts[group] = {"action_type": "discrete", "size": groups[group].size(), "names": groups[group]}
	for pick: String in picks:
		parts[pick] = {"action_type": "discrete", "size": _max_items, "of": picks[pick]}
	for button in buttons:
		parts[button] = {"action_type": "discrete", "size": 2, "button": true}
	for axis in axes:
		parts[axis] = {"action_type": "continuous", "size": 1}
	return parts


## It leaves out each control of which nothing is forbidden.
func mask(forbidden: Array) -> Dictionary:
	var flags := {}
	if forbidden:
		for group: String in groups:
			flags[group] = Array(groups[group]).map(
				func(action: String) -> int: return int(allows(group, action, forbidden))
			)
		for button in buttons:
			flags[button] = [1, int(button not in forbidden)]
	return flags


func from_order(order: Dictionary) -> Dictionary:
	var controls := {}
	for group: String in groups:
		controls[group] = groups[group][int(order[group])]
	for pick: String in picks:
		controls[pick] = int(order[pick])
	for button in buttons:
		controls[button] = order[button] > 0
	for axis in axes:
		controls[axis] = clampf(order[axis][0], -1.0, 1.0)
	return controls


func to_order(controls: Dictionary) -> Dictionary:
	var order := {}
	for group: String in groups:
		order[group] = groups[group].find(controls[group])
	for control: String in picks.keys() + Array(buttons):
		order[control] = int(controls[control])
	for axis in axes:
		order[axis] = [controls[axis]]
	return order
