extends RefCounted
## Appends one example to a table that `npcbrain train` reads. str() ignores the locale.


static func record(path: String, names: Array[String], inputs: Array, action: String) -> void:
	var mode := FileAccess.READ_WRITE if FileAccess.file_exists(path) else FileAccess.WRITE
	var file := FileAccess.open(path, mode)
	file.seek_end()
	if file.get_length() == 0:
		file.store_csv_line(PackedStringArray(names + ["action"]))
	file.store_csv_line(PackedStringArray(inputs.map(func(x: float) -> String: return str(x)) + [action]))
