@tool
class_name NpcNearest2D
extends "sensor_2d.gd"
## The nodes of a group within reach, as a list with the nearest first. An item has its place as this
## sensor sees it, and its distance. A pick from the list gives the node.

@export var group := ""
@export var reach := 300.0
## Also each one's `velocity` or `linear_velocity`, less the character's.
@export var speeds := false
## Further numbers that each has, such as hp.
@export var properties := PackedStringArray()

var _items := []


func fields() -> Array:
	var own := ["x", "y", "distance"] + (["vx", "vy"] if speeds else [])
	return own + Array(properties)


func sense() -> Array:
	_items = []
	for node in get_tree().get_nodes_in_group(group):
		if node is Node2D and node != _body and not node.is_queued_for_deletion():
			var place := to_local(node.global_position)
			if place.length() <= reach:
				_items.append(_item(node, place))
	_items.sort_custom(func(a: Dictionary, b: Dictionary) -> bool: return a.distance < b.distance)
	return _items


func _item(node: Node2D, place: Vector2) -> Dictionary:
	var item := {"x": place.x, "y": place.y, "distance": place.length(), "@node": node}
	if speeds:
		var speed := global_transform.affine_inverse().basis_xform(_speed(node) - _speed(_body))
		item.merge({"vx": speed.x, "vy": speed.y})
	for property in properties:
		item[property] = node.get(property)
	return item


static func _speed(node: Node) -> Vector2:
	for property: String in ["velocity", "linear_velocity"]:
		if node and node.get(property) is Vector2:
			return node.get(property)
	return Vector2.ZERO


func _lines() -> PackedVector2Array:
	var ends := PackedVector2Array()
	for i in range(1, 65):
		ends.append(Vector2.from_angle(TAU * (i >> 1) / 32) * reach)
	for item: Dictionary in _items:
		ends.append_array([Vector2.ZERO, Vector2(item.x, item.y)])
	return ends
