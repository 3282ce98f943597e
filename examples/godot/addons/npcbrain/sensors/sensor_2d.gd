@tool
extends Node2D
## What the 2D sensors share. An NpcAgent reads each that lies under its character, by its name.

## Draws it in the running game too. The live view turns it on meanwhile.
@export var shown := false

var _body: Node  # the character


## An array of numbers, or of items.
func sense() -> Array:
	return []


## From the agent.
func attach(character: Node) -> void:
	_body = character


## The two ends of each line that pictures it.
func _lines() -> PackedVector2Array:
	return []


func _own_rids() -> Array[RID]:
	var found: Array[RID] = []
	if _body is CollisionObject2D:
		found.append(_body.get_rid())
	return found


func _process(_delta: float) -> void:
	if shown or Engine.is_editor_hint() or has_meta("drawn"):
		queue_redraw()


func _draw() -> void:
	var lines := _lines() if shown or Engine.is_editor_hint() else PackedVector2Array()
	set_meta("drawn", true if lines else null)
	if lines:
		draw_multiline(lines, Color(1.0, 0.75, 0.25, 0.6))
