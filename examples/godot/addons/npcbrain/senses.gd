extends RefCounted
## What a character observes, laid out as an exported brain has it: a list is its length, and the
## fields of its items follow the other inputs, with names such as enemies.0.distance. An array or
## a vector is an input for each of its numbers, and a category is the index of its value.

const _PARTS := {TYPE_VECTOR2: 2, TYPE_VECTOR2I: 2, TYPE_VECTOR3: 3, TYPE_VECTOR3I: 3, TYPE_VECTOR4: 4, TYPE_VECTOR4I: 4, TYPE_QUATERNION: 4}

var lists: Dictionary  # the fields of each
var max_items: int
var optional: PackedStringArray
var categories: Dictionary  # the values of each, by its name or as list.field
var keys := []  # the inputs, in which a list is one
var names := PackedStringArray()
var values := []  # a number or null for each name
var items := {}  # by list, as the character gave them

var _given := {}
var _sizes := {}  # of each array and vector, by the name that it was given under
var _worded := {}  # the values of each category, by its place in `names`


func _init(fields: Dictionary, most: int, may_be_null: PackedStringArray, worded := {}) -> void:
	lists = fields
	max_items = most
	optional = may_be_null.duplicate()
	categories = worded


## Takes what the character gave. Returns what is wrong with it, or "".
func read(given: Dictionary) -> String:
	if given.is_empty():
		return "it needs inputs: a sensor under the character, or a Dictionary from brain_inputs()."
	if keys.is_empty():
		_name(given)
	elif given.keys() != _given.keys():
		return "brain_inputs() must always give %s. An absent one is null." % [_given.keys()]
	_given = given
	values = []
	for key: String in given:
		var x: Variant = given[key]
		if key not in _sizes:
			values.append(x)
		elif x == null or _size(x) == _sizes[key]:
			for i: int in _sizes[key]:
				values.append(null if x == null else x[i])
		else:
			return "the input %s must keep its %d numbers. Name a list's fields in `lists`." % [key, _sizes[key]]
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
	return _as_numbers()


func _as_numbers() -> String:
	for i: int in _worded:
		var x: Variant = values[i]
		if x != null:
			values[i] = int(x) if x is int or x is float else _worded[i].find(str(x))
			if values[i] < 0 or values[i] >= _worded[i].size():
				return "the input %s is %s, which is none of %s." % [names[i], x, _worded[i]]
	for i in values.size():
		var x: Variant = values[i]
		if x is bool:
			values[i] = int(x)
		elif x is float and is_nan(x):
			values[i] = null
		elif not (x is float or x is int or x == null):
			var fix := "Name a word's values in `categories`" if x is String or x is StringName else "Name a list's fields in `lists`"
			return "the input %s must be a number, a bool, a vector, an array or null, not %s. %s." % [names[i], x, fix]
	return ""


## -1 for what is neither an array nor a vector.
static func _size(x: Variant) -> int:
	return x.size() if typeof(x) >= TYPE_ARRAY else _PARTS.get(typeof(x), -1)


func _name(given: Dictionary) -> void:
	for key: String in given:
		var x: Variant = given[key]
		if key in lists or _size(x) < 0:
			keys.append(key)
			continue
		_sizes[key] = _size(x)
		for i: int in _sizes[key]:
			keys.append("%s.%s" % [key, "xyzw"[i] if typeof(x) in _PARTS else str(i)])
			if key in optional:
				optional.append(keys[-1])
	names = PackedStringArray(keys)
	for list: String in lists:
		for number in max_items:
			for field: String in lists[list]:
				names.append("%s.%d.%s" % [list, number, field])
	for i in names.size() if categories else 0:
		if values_of(names[i]):
			_worded[i] = values_of(names[i])


## enemies.kind for enemies.3.kind. Any other name stays as it is.
func field_of(input: String) -> String:
	var parts := input.rsplit(".", true, 2)
	return parts[0] + "." + parts[2] if is_beyond(input) else input


## Empty for an input that is no category.
func values_of(input: String) -> Array:
	return Array(categories.get(field_of(input), []))


## Whether it is a field of an item. Past `max_items`, a brain with more room never reads it.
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


## Those of a table.
func columns() -> Array:
	return without_lists(names, names.size())


## Its cells in those columns, with each category by name.
func row() -> Array:
	var cells := values.duplicate() if _worded else values
	for i: int in _worded:
		cells[i] = null if cells[i] == null else _worded[i][cells[i]]
	return without_lists(cells, cells.size())


## For people: a text for each input as it was given.
func shown() -> Dictionary:
	var texts := {}
	for key: String in _given:
		var x: Variant = _given[key]
		if key in lists:
			var first := names.find("%s.0.%s" % [key, lists[key][0]])
			var fields := range(lists[key].size()).map(func(i: int) -> String: return lists[key][i] + " " + text(values[first + i]))
			texts[key] = "(%d): %s" % [items[key].size(), ", ".join(fields)] if items[key] else "none"
		elif key in _sizes and x != null:
			texts[key] = " ".join(range(_sizes[key]).map(func(i: int) -> String: return text(x[i])))
		else:
			texts[key] = categories[key][values[keys.find(key)]] if key in categories and x != null else text(x)
	return texts


static func text(x: Variant) -> String:
	return "absent" if x == null or (x is float and is_nan(x)) else String.num(x, 2) if x is float else str(x)


func space() -> Dictionary:
	var own := without_lists(keys, keys.size())
	var parts := {"obs": {"space": "box", "size": [own.size()], "names": own, "optional": optional, "categories": categories}}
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
