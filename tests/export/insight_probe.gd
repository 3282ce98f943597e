extends Node
## The game of test_insight.py. Its arguments are 2D or 3D, and perhaps a brain to export at 3.5 s.

const Agent := preload("addons/npcbrain/agent.gd")

var agent := Agent.new()
var frames := 0
var given := Array(OS.get_cmdline_user_args()) + ["2D"]


func _ready() -> void:
	var d: String = given[0]
	var ball: Node = ClassDB.instantiate("StaticBody" + d)
	var shape: Node = ClassDB.instantiate("CollisionShape" + d)
	shape.shape = ClassDB.instantiate({"2D": "CircleShape2D", "3D": "SphereShape3D"}[d])
	shape.shape.radius = 0.4
	ball.position = {"2D": Vector2(2, 0), "3D": Vector3(0, 0, -2)}[d]
	ball.add_child(shape)
	ball.add_to_group("balls")
	add_child(ball)
	var sensors := {
		"Rays": ["rays", {"count": 3, "reach": 5}],
		"Grid": ["grid", {"cells": 3, "cell_size": 2}],
		"Balls": ["nearest", {"group": "balls", "speeds": true}],
	}
	for called: String in sensors:
		var sensor: Node = load("res://addons/npcbrain/sensors/%s_%s.gd" % [sensors[called][0], d.to_lower()]).new()
		sensor.name = called
		for property: String in sensors[called][1]:
			sensor.set(property, sensors[called][1][property])
		add_child(sensor)
	agent.actions = ["flee", "strike", "wait", "heal"]
	agent.categories = {"weapon": ["sword", "bow"]}
	agent.decide_every = 6
	agent.trace_seconds = 3
	agent.brain = load("res://guard.gd") if ResourceLoader.exists("res://guard.gd") else null
	add_child(agent)


func brain_inputs() -> Dictionary:
	return {"hp": 100 - frames / 6.0, "weapon": "bow", "place": Vector2(3, 4)}


func forbidden_controls() -> Array:
	return ["strike"] if frames >= 240 else []


func _physics_process(_delta: float) -> void:
	frames += 1
	if frames == 210 and given.size() > 2:
		DirAccess.copy_absolute(given[1], ProjectSettings.globalize_path("res://guard.gd"))
		OS.delay_msec(600)
	if frames == 300:
		var key := InputEventKey.new()
		key.keycode = KEY_F3
		key.pressed = true
		get_viewport().push_input(key)
	if frames == 359:
		print(get_tree().root.find_children("*", "RichTextLabel", true, false)[0].get_parsed_text())
		agent.write_trace("res://trace.csv")


func _exit_tree() -> void:
	print("done")
