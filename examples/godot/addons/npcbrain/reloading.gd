extends RefCounted
## Takes up a brain that has been exported again while the game runs.

const _PAUSE := 500  # milliseconds between two looks at a file

static var _files := {}  # by path: when it was last looked at, its checksum and its script


## The script that its file now holds. One that does not compile is passed over.
static func latest(exported: Script) -> Script:
	var path := exported.resource_path
	if not (OS.has_feature("editor") and path.get_extension() == "gd"):  # An exported game has no sources.
		return exported
	if path not in _files:
		_files[path] = {"looked": 0, "sum": exported.source_code.md5_text(), "script": exported}
	var file: Dictionary = _files[path]
	if Time.get_ticks_msec() - file.looked >= _PAUSE:
		file.looked = Time.get_ticks_msec()
		var source := FileAccess.get_file_as_string(path)
		if source and source.md5_text() != file.sum:
			file.sum = source.md5_text()
			var script := GDScript.new()
			# The class's name is taken already, by the script that the game began with.
			script.source_code = RegEx.create_from_string("(?m)^class_name .*").sub(source, "")
			if script.reload() == OK:
				file.script = script
				print("Took up the new ", path)
	return file.script
