extends RefCounted
## Writes one character's decisions to a table of its own, and a task file if the folder has none.

const _Controls := preload("controls.gd")
const _Senses := preload("senses.gd")

var _file: FileAccess
var _senses: _Senses
var _controls: _Controls
var _episode := 0
var _broken := true


func _init(folder: String, senses: _Senses, controls: _Controls) -> void:
	_senses = senses
	_controls = controls
	DirAccess.make_dir_recursive_absolute(folder)
	var number := 1
	while FileAccess.file_exists(folder.path_join("%04d.csv" % number)):
		number += 1
	_file = FileAccess.open(folder.path_join("%04d.csv" % number), FileAccess.WRITE)
	if not _file:
		return
	if folder.begins_with("res://"):  # The editor would import the table as a translation.
		var settings := FileAccess.open(_file.get_path() + ".import", FileAccess.WRITE)
		settings.store_string('[remap]\n\nimporter="keep"\n')
	_file.store_csv_line(PackedStringArray(["episode"] + senses.columns()) + controls.names())
	print("Recording to ", _file.get_path_absolute())
	if not FileAccess.file_exists(folder.path_join("task.yaml")):
		var task := _task(folder.simplify_path().get_file(), senses, controls)
		FileAccess.open(folder.path_join("task.yaml"), FileAccess.WRITE).store_string(task)


## The next row does not follow on from the last.
func break_off() -> void:
	_broken = true


func write(controls: Dictionary) -> bool:
	if not _file:
		return false
	_episode += int(_broken)
	_broken = false
	var cells := PackedStringArray([str(_episode)])
	for x: Variant in _senses.row() + _controls.row(controls):  # str() ignores the locale.
		cells.append("" if x == null else str(int(x)) if x is bool else str(x))
	_file.store_csv_line(cells)
	_file.flush()  # The editor's Stop button gives no warning.
	return true


# A table alone would not tell its controls apart, nor hold an action that was never shown.
static func _task(called: String, senses: _Senses, controls: _Controls) -> String:
	var text := "# The game never replaces this file, so add your rules here.\n"
	text += 'name: %s\ndata: "[0-9]*.csv"\nepisode: episode\ninputs:\n' % JSON.stringify(called)
	for input: String in senses.keys:
		var entry := _entry(input, senses)
		if input in senses.lists:
			entry = "type: list, max: %d, of: {" % senses.max_items
			for field: String in senses.lists[input]:
				var own := _entry(input + "." + field, senses)
				entry += "\n    %s: {%s}," % [JSON.stringify(field), own]
			entry += "}"
		text += "  %s: {%s}\n" % [JSON.stringify(input), entry]
	if controls.groups.keys() == ["action"]:
		text += "target: action\nactions: %s\n" % JSON.stringify(controls.groups.action)
	elif controls.groups:
		text += "groups:\n"
		for group: String in controls.groups:
			text += "  %s: %s\n" % [JSON.stringify(group), JSON.stringify(controls.groups[group])]
	if controls.picks:
		text += "picks:\n"
		for pick: String in controls.picks:
			text += "  %s: {of: %s}\n" % [JSON.stringify(pick), JSON.stringify(controls.picks[pick])]
	if controls.buttons:
		text += "buttons: %s\n" % JSON.stringify(controls.buttons)
	if controls.axes:
		text += "axes:\n"
		for axis in controls.axes:
			text += "  %s: {min: -1, max: 1}\n" % JSON.stringify(axis)
	return text


static func _entry(input: String, senses: _Senses) -> String:
	var parts := ["optional: true"] if input in senses.optional else []
	if input in senses.categories:
		parts.append("values: " + JSON.stringify(senses.categories[input]))
	return ", ".join(parts)
