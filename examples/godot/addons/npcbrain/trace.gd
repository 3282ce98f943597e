extends RefCounted
## A character's last decisions, for `npcbrain decide --table TRACE --at TIME --explain`.

var _moments := []  # a ring
var _next := 0
var _most: int


func _init(decisions: int) -> void:
	_most = decisions


## The seconds since the game began, by its physics frames.
static func now() -> float:
	return float(Engine.get_physics_frames()) / Engine.physics_ticks_per_second


static func clock(seconds: float) -> String:
	return "%d:%04.1f" % [floori(seconds / 60), fmod(seconds, 60)]


## The values are those of the columns that `write` is given. An array stands for its items.
func add(values: Array) -> void:
	if _moments.size() < _most:
		_moments.append(values)
	elif _most > 0:
		_moments[_next] = values
		_next = (_next + 1) % _most


func write(path: String, columns: PackedStringArray) -> bool:
	DirAccess.make_dir_recursive_absolute(path.get_base_dir())
	var file := FileAccess.open(path, FileAccess.WRITE)
	if not file:
		return false
	file.store_csv_line(columns)
	for moment: Array in _moments.slice(_next) + _moments.slice(0, _next):
		var cells := PackedStringArray()
		for part: Variant in moment:
			for x: Variant in part if typeof(part) >= TYPE_ARRAY else [part]:
				cells.append(_cell(x))
		file.store_csv_line(cells)
	return true


## A float keeps the nine digits that tell any two of 32 bits apart. str() ignores the locale.
static func _cell(x: Variant) -> String:
	if x == null or (x is float and is_nan(x)):
		return ""
	if x is float and x != 0 and is_finite(x):
		var exponent := floori(log(absf(x)) / log(10))
		if exponent not in range(-4, 9):
			return "%se%d" % [String.num(x / pow(10, exponent), 9), exponent]
		return String.num(x, 9 - exponent)
	return str(int(x)) if x is bool else str(x)
