@tool
extends Node3D
## What the 3D sensors share. An NpcAgent reads each that lies under its character, by its name.

## Draws it in the running game too. The live view turns it on meanwhile.
@export var shown := false

var _body: Node  # the character
var _picture: MeshInstance3D


## An array of numbers, or of items.
func sense() -> Array:
	return []


## From the agent.
func attach(character: Node) -> void:
	_body = character


## The two ends of each line that pictures it.
func _lines() -> PackedVector3Array:
	return []


func _own_rids() -> Array[RID]:
	var found: Array[RID] = []
	if _body is CollisionObject3D:
		found.append(_body.get_rid())
	return found


func _process(_delta: float) -> void:
	var lines := _lines() if shown or Engine.is_editor_hint() else PackedVector3Array()
	if lines and not _picture:
		var paint := StandardMaterial3D.new()
		paint.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
		paint.albedo_color = Color(1.0, 0.75, 0.25)
		_picture = MeshInstance3D.new()
		_picture.mesh = ImmediateMesh.new()
		_picture.material_override = paint
		add_child(_picture, false, INTERNAL_MODE_BACK)
	if not _picture:
		return
	var mesh: ImmediateMesh = _picture.mesh
	mesh.clear_surfaces()
	if lines:
		mesh.surface_begin(Mesh.PRIMITIVE_LINES)
		for point in lines:
			mesh.surface_add_vertex(point)
		mesh.surface_end()
