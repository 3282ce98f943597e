@tool
class_name NpcGrid2D
extends "sensor_2d.gd"
## A square of cells about it, row by row. Each gives 1 if something touches it, and otherwise 0.

## Along each side.
@export_range(1, 15) var cells := 5
@export var cell_size := 32.0
@export_flags_2d_physics var mask := 1
## It senses areas as well as bodies.
@export var areas := false

var _touched := []
var _shape := RectangleShape2D.new()


func sense() -> Array:
	var query := PhysicsShapeQueryParameters2D.new()
	_shape.size = Vector2.ONE * cell_size * 0.98  # What only borders on a cell is not in it.
	query.shape = _shape
	query.collision_mask = mask
	query.collide_with_areas = areas
	query.exclude = _own_rids()
	_touched = []
	for row in cells:
		for column in cells:
			query.transform = global_transform.translated_local(_point(column + 0.5, row + 0.5))
			_touched.append(get_world_2d().direct_space_state.intersect_shape(query, 1).size())
	return _touched


## From cells, counted from its corner.
func _point(x: float, y: float) -> Vector2:
	return Vector2(x - cells / 2.0, y - cells / 2.0) * cell_size


func _lines() -> PackedVector2Array:
	var ends := PackedVector2Array()
	for i in cells + 1:
		ends.append_array([_point(i, 0), _point(i, cells), _point(0, i), _point(cells, i)])
	for i in _touched.size():
		if _touched[i]:
			var row := floori(float(i) / cells)
			ends.append_array([_point(i % cells, row), _point(i % cells + 1, row + 1)])
	return ends
