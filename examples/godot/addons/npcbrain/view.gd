extends CanvasLayer
## The live view over the game. F3 shows each character in turn, and F4 writes every trace.

const _Trace := preload("trace.gd")
const _LINES := 14  # of inputs, and of outputs

static var _only: CanvasLayer
static var _pilots := {}  # by the instance id of the node that each plays

var _shown := 0  # such an id
var _label := RichTextLabel.new()
var _ring := Node2D.new()


## The pilot of a node, which takes the place of an earlier one.
static func watch(node: Node, pilot: RefCounted) -> void:
	if not is_instance_valid(_only):
		_only = new()
		node.get_tree().root.add_child.call_deferred(_only)
	if node.get_instance_id() not in _pilots:
		node.tree_exited.connect(_forget.bind(node.get_instance_id()), CONNECT_DEFERRED)
	_pilots[node.get_instance_id()] = weakref(pilot)


static func _forget(id: int) -> void:
	if not is_instance_id_valid(id):
		_pilots.erase(id)


## Null hides it.
static func show_for(node: Node) -> void:
	if is_instance_valid(_only):
		_only.call("_select", node.get_instance_id() if node else 0)


static func _living() -> Array:
	return _pilots.keys().filter(func(id: int) -> bool:
		return is_instance_id_valid(id) and _pilots[id].get_ref() and instance_from_id(id).is_inside_tree())


func _init() -> void:
	layer = 128
	process_mode = PROCESS_MODE_ALWAYS
	var panel := StyleBoxFlat.new()
	panel.bg_color = Color(0.05, 0.06, 0.08, 0.85)
	panel.set_content_margin_all(8)
	_label.add_theme_stylebox_override("normal", panel)
	_label.add_theme_font_size_override("normal_font_size", 12)
	_label.fit_content = true
	_label.mouse_filter = Control.MOUSE_FILTER_IGNORE
	_label.size.x = 290
	_ring.draw.connect(func() -> void: _ring.draw_arc(Vector2.ZERO, 22, 0, TAU, 32, Color.GOLD, 2))
	add_child(_ring)
	add_child(_label)
	hide()


func _unhandled_key_input(event: InputEvent) -> void:
	if not (event is InputEventKey and event.is_pressed()) or event.is_echo():
		return
	var ids := _living()
	if event.keycode == KEY_F3:
		_select((ids + [0])[ids.find(_shown) + 1])
	elif event.keycode == KEY_F4:
		for id: int in ids:
			_pilots[id].get_ref().write_trace(instance_from_id(id), "")


func _select(id: int) -> void:
	for each: int in [_shown, id]:
		if is_instance_id_valid(each):
			for sensor: Node in instance_from_id(each).find_children("*", "", true, false):
				if sensor.has_method("sense") and "shown" in sensor:
					sensor.shown = each == id
	_shown = id
	visible = id != 0


func _process(_delta: float) -> void:
	if not visible:
		return
	if _shown not in _living():
		_select(0)
		return
	var node: Node = instance_from_id(_shown)
	_label.clear()
	_label.position = Vector2(get_viewport().get_visible_rect().size.x - _label.size.x - 8, 8)
	_label.size.y = 0
	_add("%s at %s    F3: next    F4: write the traces" % [node.name, _Trace.clock(_Trace.now())], Color.GOLD)
	var thought: Dictionary = _pilots[_shown].get_ref().thought()
	for part: String in ["inputs", "memory"]:
		var pairs: Array = thought[part].keys().map(func(key: String) -> String: return key + " " + thought[part][key])
		for pair: String in pairs.slice(0, _LINES):
			_add(pair, Color.WHITE if part == "inputs" else Color.LIGHT_SKY_BLUE)
	for remark: String in thought.remarks:
		_add(remark, Color.GOLD)
	for output: Dictionary in thought.outputs.slice(0, _LINES):
		var colour := Color.PALE_GREEN if output.taken else Color.INDIAN_RED if output.barred else Color.GRAY
		_add("%s %.2f  %s  %s" % ["»" if output.taken else "  ", output.score, output.name, output.barred], colour)
	_mark(node)


## As text: names are the user's.
func _add(line: String, colour: Color) -> void:
	_label.push_color(colour)
	_label.add_text(("\n" if _label.get_parsed_text() else "") + line)
	_label.pop()


func _mark(node: Node) -> void:
	var camera := get_viewport().get_camera_3d()
	_ring.visible = node is Node2D or (node is Node3D and camera and not camera.is_position_behind(node.global_position))
	if _ring.visible:
		_ring.position = node.get_global_transform_with_canvas().origin if node is Node2D else camera.unproject_position(node.global_position)
