@tool
class_name NpcNearest3D
extends "sensor_3d.gd"
## The nodes of a group within reach, as a list with the nearest first. An item has its place as this
## sensor sees it, and its distance. A pick from the list gives the node.

@export var group := ""
@export var reach := 15.0
## Also each one's `velocity` or `linear_velocity`, less the character's.
@export var speeds := false
## Further numbers that each has, such as hp.
@export var properties := PackedStringArray()

var _items := []


func fields() -> Array:
	var own := ["x", "y", "z", "distance"] + (["vx", "vy", "vz"] if speeds else [])
	return own + Array(properties)


func sense() -> Array:
	_items = []
	for node in get_tree().get_nodes_in_group(group):
		if node is Node3D and node != _body and not node.is_queued_for_deletion():
			var place := to_local(node.global_position)
			if place.length() <= reach:
				_items.append(_item(node, place))
	_items.sort_custom(func(a: Dictionary, b: Dictionary) -> bool: return a.distance < b.distance)
	return _items


func _item(node: Node3D, place: Vector3) -> Dictionary:
	var item := {"x": place.x, "y": place.y, "z": place.z, "distance": place.length(), "@node": node}
	if speeds:
		var speed := global_basis.inverse() * (_speed(node) - _speed(_body))
		item.merge({"vx": speed.x, "vy": speed.y, "vz": speed.z})
	for property in properties:
		item[property] = node.get(property)
	return item


static func _speed(node: Node) -> Vector3:
	for property: String in ["velocity", "linear_velocity"]:
		if node and node.get(property) is Vector3:
			return node.get(property)
	return Vector3.ZERO


func _lines() -> PackedVector3Array:
	var ends := PackedVector3Array()
	for i in range(1, 65):
		ends.append(Vector3.FORWARD.rotated(Vector3.UP, TAU * (i >> 1) / 32) * reach)
	for item: Dictionary in _items:
		ends.append_array([Vector3.ZERO, Vector3(item.x, item.y, item.z)])
	return ends
