@tool
class_name NpcRays3D
extends "sensor_3d.gd"
## A fan of rays about its -z axis, from left to right. Each gives 0 for nothing in reach, and
## up to 1 for a hit close by.

@export_range(1, 64) var count := 7
## A whole circle has no ray twice.
@export_range(0, 360, 1, "degrees") var spread := 120.0
@export var reach := 10.0
@export_flags_3d_physics var mask := 1
## It senses areas as well as bodies.
@export var areas := false

var _nearness := []


func sense() -> Array:
	var query := PhysicsRayQueryParameters3D.create(global_position, Vector3.ZERO, mask, _own_rids())
	query.collide_with_areas = areas
	_nearness = []
	for i in count:
		query.to = to_global(_end(i))
		var hit := get_world_3d().direct_space_state.intersect_ray(query)
		_nearness.append(1 - to_local(hit.position).length() / reach if hit else 0.0)
	return _nearness


func _end(ray: int) -> Vector3:
	var gaps := count if spread >= 360 else maxi(count - 1, 1)
	var angle := deg_to_rad(spread) * (ray - (count - 1) / 2.0) / gaps
	return Vector3.FORWARD.rotated(Vector3.DOWN, angle) * reach


func _lines() -> PackedVector3Array:
	var ends := PackedVector3Array()
	for i in count:
		ends.append_array([Vector3.ZERO, _end(i) * (1.0 - _nearness[i] if i < _nearness.size() else 1.0)])
	return ends
