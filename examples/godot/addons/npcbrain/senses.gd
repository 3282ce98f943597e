extends RefCounted
## What a character observes, laid out as an exported brain has it: a list is its length, and the
## fields of its items follow the other inputs, with names such as enemies.0.distance.

var lists: Dictionary  # the fields of each
var max_items: int
var optional: PackedStringArray
var keys := []  # of brain_inputs()
var names := PackedStringArray()
var values := []  # a number or null for each name
var items := {}  # by list, as the character gave them


func _init(fields: Dictionary, most: int, may_be_null: PackedStringArray) -> void:
	lists = fields
	max_items = most
	optional = may_be_null


## Takes what brain_inputs() gave. Returns what is wrong with it, or "".
func read(given: Variant) -> String:
	if not given is Dictionary or given.is_empty():
		return "brain_inputs() must return a Dictionary of inputs."
	if keys.is_empty():
		_name(given.keys())
	elif given.keys() != keys:
		return "brain_inputs() must always give %s. An absent one is null." % [keys]
	values = given.values()
	for list: String in lists:
		if not given.get(list) is Array:
			return "brain_inputs() must give the list %s as an Array." % list
		items[list] = given[list].slice(0, max_items)
		values[keys.find(list)] = items[list].size()
		var end: int = values.size() + max_items * lists[list].size()
		for item: Variant in items[list]:
			for field: String in lists[list]:
				if not ((item is Dictionary or is_instance_valid(item)) and field in item):
					return "each item of %s must be a Dictionary or an object with %s." % [list, field]
				values.append(item.get(field))
		values.resize(end)
	for i in values.size():
		var x: Variant = values[i]
		if x is bool:
			values[i] = int(x)
		elif x is float and is_nan(x):
			values[i] = null
		elif not (x is float or x is int or x == null):
			var wrong := [names[i], x, ". Name a list's fields in `lists`" if x is Array else ""]
			return "the input %s must be a number, a bool or null, not %s%s." % wrong
	return ""


func _name(given: Array) -> void:
	keys = given
	names = PackedStringArray(keys)
	for list: String in lists:
		for number in max_items:
			for field: String in lists[list]:
				names.append("%s.%d.%s" % [list, number, field])


## Whether it is a field of an item past `max_items`, which a brain with more room never reads.
func is_beyond(input: String) -> bool:
	var parts := input.rsplit(".", true, 2)
	return parts.size() == 3 and parts[0] in lists and parts[2] in lists[parts[0]]


## Of `names` or `values`, those that are not lists, up to `end`.
func without_lists(all: Array, end: int) -> Array:
	var found := all.slice(0, end)
	for i in range(keys.size() - 1, -1, -1) if lists else []:
		if keys[i] in lists:
			found.remove_at(i)
	return found


func space() -> Dictionary:
	var own := without_lists(keys, keys.size())
	var parts := {"obs": {"space": "box", "size": [own.size()], "names": own, "optional": optional}}
	for list: String in lists:
		var fields: Array = lists[list]
		parts["obs." + list] = {"space": "box", "size": [fields.size()], "names": fields, "list": list}
	return parts


func observation() -> Dictionary:
	var parts := {"obs": without_lists(values, keys.size())}
	var first := keys.size()
	for list: String in lists:
		parts["obs." + list] = values.slice(first, first + items[list].size() * lists[list].size())
		first += max_items * lists[list].size()
	return parts
