extends Node2D
## Sneak past a guard. examples/README.md says how to export `guard.gd` into this folder.
## With `-- --autoplay`, a script plays the intruder, and each change of action is printed.

const Brain := preload("guard.gd")

const METRE := 25.0  # pixels
const YARD := Rect2(0, 0, 32, 18)
const WALLS: Array[Rect2] = [Rect2(9, 4, 2, 10), Rect2(17, 12, 9, 2)]
const ROUTE: Array[Vector2] = [Vector2(15, 3), Vector2(29, 3), Vector2(29, 9), Vector2(15, 9)]
const BARRACKS := Vector2(30.5, 16.5)
const SIGHT := 12.0
# From when on the scripted intruder heads where: into sight, behind the wall, and back to fight.
const SCRIPT := {
	0: Vector2(13, 2), 3: Vector2(7, 2), 4: Vector2(1, 17), 20: Vector2(14, 16), 23: Vector2(15, 8),
}

var brain := Brain.new()
var memory := Brain.new_memory()  # one for each guard
var inputs := PackedFloat32Array()
var action := -1

var time := 0.0
var guard := ROUTE[1]
var health := 100
var ammo := 3
var stop := 0  # on the route
var clue := ROUTE[1]  # where the player was last seen or heard
var player := Vector2(3, 2)
var armed := false
var noise := 0.0
var shot_at := -INF
var struck_at := -INF
var autoplay := "--autoplay" in OS.get_cmdline_user_args()


func _ready() -> void:
	if not brain.self_test():  # not in assert(), which a release build leaves out
		push_error("This build does not decide as the trained brain did.")
	inputs.resize(Brain.INPUT_COUNT)


func _physics_process(delta: float) -> void:
	time += delta
	_play(delta)
	var before := action
	action = _think()
	_act(delta)
	queue_redraw()
	if autoplay and action != before:
		print("%.2f %s health %d" % [time, Brain.ACTION_NAMES[action], health])
	if autoplay and time > 40.0:
		print("done")
		get_tree().quit()


## The game passes only what the guard perceives. Distances, timers and the cooldown are the brain's.
func _think() -> int:
	var seen := _sees_player()
	inputs[Brain.INPUT_TIME] = time
	inputs[Brain.INPUT_HEALTH] = health
	inputs[Brain.INPUT_AMMO] = ammo
	inputs[Brain.INPUT_ALLIES] = 2 if guard.distance_to(BARRACKS) < 6.0 else 0
	inputs[Brain.INPUT_NOISE] = noise
	inputs[Brain.INPUT_X] = guard.x
	inputs[Brain.INPUT_Y] = guard.y
	inputs[Brain.INPUT_PLAYER_X] = player.x if seen else Brain.ABSENT
	inputs[Brain.INPUT_PLAYER_Y] = player.y if seen else Brain.ABSENT
	inputs[Brain.INPUT_PLAYER_ARMED] = int(armed)
	if seen or noise > 0.5:
		clue = player
	return brain.step(memory, inputs)


func _act(delta: float) -> void:
	match action:
		Brain.ACTION_PATROL:
			guard = _walk(guard, ROUTE[stop], 2.0 * delta)
			if guard.distance_to(ROUTE[stop]) < 0.2:
				stop = (stop + 1) % ROUTE.size()
		Brain.ACTION_SEARCH:
			guard = _walk(guard, clue + Vector2.from_angle(time), 1.5 * delta)
		Brain.ACTION_CHASE:
			guard = _walk(guard, player, 3.0 * delta)
		Brain.ACTION_SHOOT:
			ammo -= 1
			shot_at = time
		Brain.ACTION_FLEE:
			guard = _walk(guard, BARRACKS, 4.0 * delta)


func _play(delta: float) -> void:
	var goal := player + Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	var runs := Input.is_physical_key_pressed(KEY_SHIFT)
	armed = Input.is_action_pressed("ui_select")
	if autoplay:
		for start: int in SCRIPT:
			goal = SCRIPT[start] if time >= start else goal
		armed = time > 22.0
	noise = 1.0 if runs and goal != player else 0.0
	player = _walk(player, goal, (8.0 if runs else 5.0) * delta)
	if armed and player.distance_to(guard) < 2.0 and time - struck_at > 0.5:
		struck_at = time
		health = maxi(health - 40, 0)


## A step that slides along walls.
func _walk(from: Vector2, goal: Vector2, length: float) -> Vector2:
	var to := from.move_toward(goal, length).clamp(YARD.position, YARD.end)
	var way := (to - from).sign() * length
	for place: Vector2 in [to, from + Vector2(way.x, 0), from + Vector2(0, way.y)]:
		if not _in_wall(place):
			return place
	return from


func _in_wall(place: Vector2) -> bool:
	return WALLS.any(func(wall: Rect2) -> bool: return wall.has_point(place))


func _sees_player() -> bool:
	for step in 24:
		if _in_wall(guard.lerp(player, step / 24.0)):
			return false
	return guard.distance_to(player) < SIGHT


func _draw() -> void:
	draw_circle(guard * METRE, SIGHT * METRE, Color(1, 1, 0.6, 0.05))
	draw_circle(BARRACKS * METRE, METRE, Color.DARK_OLIVE_GREEN)
	for wall in WALLS:
		draw_rect(Rect2(wall.position * METRE, wall.size * METRE), Color.DIM_GRAY)
	if time - shot_at < 0.1 or action == Brain.ACTION_STAB:
		draw_line(guard * METRE, player * METRE, Color.WHITE, 2)
	draw_circle(player * METRE, 9, Color.WHITE if armed else Color.SKY_BLUE)
	draw_circle(guard * METRE, 9, Color.TOMATO)
	var doing := "%s, health %d" % [Brain.ACTION_NAMES[action], health]
	_write(guard * METRE + Vector2(-50, -16), doing)
	_write(Vector2(16, 474), "Arrows move. Shift runs, which is loud. Space draws your sword.")


func _write(place: Vector2, text: String) -> void:
	draw_string(ThemeDB.fallback_font, place, text, HORIZONTAL_ALIGNMENT_LEFT, -1, 14)
