extends Node2D
## A fox hunts a rabbit, which cannot be seen in the bushes. The child NpcAgent drives the fox.

const Agent := preload("../addons/npcbrain/agent.gd")

const FIELD := Rect2(20, 50, 600, 310)
const BUSHES: Array[Vector2] = [Vector2(170, 140), Vector2(330, 280), Vector2(490, 150)]
const BUSH := 40.0  # its radius
const REACH := 16.0
const SPEED := {"walk": 70.0, "run": 140.0}  # pixels a second
const TURN := {"walk": 5.0, "run": 3.5}  # radians a second
const LEAP_SPEED := 300.0
const LEAP_TIME := 0.25
const LEAP_REST := 2.0

var fox := Vector2.ZERO
var heading := 0.0
var leapt := INF  # seconds ago
var rabbit := Vector2.ZERO
var meadow := Vector2.ZERO  # where the rabbit is going

@onready var agent: Agent = $NpcAgent


func begin_episode() -> void:
	fox = _anywhere()
	heading = randf() * TAU
	leapt = INF
	rabbit = _anywhere()
	while rabbit.distance_to(fox) < 150:
		rabbit = _anywhere()
	meadow = _anywhere()


func brain_inputs() -> Dictionary:
	if _is_hidden():
		return {"bearing": null, "distance": null}
	return {"bearing": _bearing(), "distance": fox.distance_to(rabbit)}


func forbidden_controls() -> Array:
	return ["pounce"] if leapt < LEAP_REST else []


func player_controls() -> Dictionary:
	if DisplayServer.get_name() == "headless":
		return _beginner()
	return {
		"steer": Input.get_axis("ui_left", "ui_right"),
		"gait": "run" if Input.is_action_pressed("ui_up") else "walk",
		"pounce": Input.is_action_pressed("ui_select"),
	}


# With no window there is no keyboard. This player steers timidly, and seldom dares to run.
func _beginner() -> Dictionary:
	var seen := not _is_hidden()
	return {
		"steer": (0.5 * _bearing() if seen else 0.3) + randfn(0, 0.2),
		"gait": "run" if randf() < 0.3 else "walk",
		"pounce": seen and fox.distance_to(rabbit) < 60,
	}


func _physics_process(delta: float) -> void:
	if agent.ended:
		return
	var controls := agent.controls
	leapt += delta
	if controls.pounce and leapt >= LEAP_REST:
		leapt = 0.0
	var speed: float = LEAP_SPEED if leapt < LEAP_TIME else SPEED[controls.gait]
	heading += controls.steer * TURN[controls.gait] * delta
	fox = (fox + Vector2.from_angle(heading) * speed * delta).clamp(FIELD.position, FIELD.end)

	if fox.distance_to(rabbit) < 80:
		rabbit = rabbit.move_toward(fox, -80 * delta).clamp(FIELD.position, FIELD.end)
	elif rabbit == meadow:
		meadow = _anywhere()
	else:
		rabbit = rabbit.move_toward(meadow, 50 * delta)

	agent.add_reward(-0.1 * delta)
	if fox.distance_to(rabbit) < REACH:
		agent.add_reward(1.0)
		agent.end_episode()
	if visible:
		queue_redraw()


func _anywhere() -> Vector2:
	return FIELD.position + FIELD.size * Vector2(randf(), randf())


func _bearing() -> float:
	return Vector2.from_angle(heading).angle_to(rabbit - fox)


func _is_hidden() -> bool:
	return BUSHES.any(func(bush: Vector2) -> bool: return rabbit.distance_to(bush) < BUSH)


func _draw() -> void:
	draw_rect(FIELD.grow(8), Color(0.2, 0.3, 0.17))
	draw_circle(rabbit, 6, Color.WHITE_SMOKE)
	for bush in BUSHES:
		draw_circle(bush, BUSH + 4, Color(0.1, 0.2, 0.1))
	draw_set_transform(fox, heading)
	var shape := PackedVector2Array([Vector2(14, 0), Vector2(-9, 8), Vector2(-4, 0), Vector2(-9, -8)])
	draw_colored_polygon(shape, Color.DARK_ORANGE if leapt >= LEAP_REST else Color.SIENNA)
