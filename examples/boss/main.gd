extends Node2D
## Fight the boss of docs/guide.md, which also says how to export `boss.gd` into this folder.
## With `-- --autoplay`, a script plays the hero, and each change of action is printed.

const Brain := preload("boss.gd")

const METRE := 25.0  # pixels
const HALL := Rect2(0, 0, 32, 18)
const PILLAR := Rect2(7, 6, 2, 6)
const SPEEDS := {Brain.ACTION_SEARCH: 1.0, Brain.ACTION_CHASE: 2.5, Brain.ACTION_CHARGE: 9.0}
const REACHES := {Brain.ACTION_SWIPE: 2.0, Brain.ACTION_SLAM: 3.0, Brain.ACTION_WHIRL: 5.0}
# From when on the scripted hero heads where. After the last, it attacks and backs off in turn.
const SCRIPT := {0: Vector2(4, 9), 2: Vector2(14, 2), 8: Vector2(1, 9), 16: Vector2(14, 15)}

var brain := Brain.new()
var memory := Brain.new_memory(7)  # one for each boss, with the seed of its dice
var inputs := PackedFloat32Array()
var action := Brain.ACTION_WAIT

var time := 0.0
var boss := Vector2(26, 9)
var hp := 100
var clue := boss  # where the hero was last seen
var hero := Vector2(4, 9)
var blocks := false
var struck_at := -INF
var staggered_at := -INF
var autoplay := "--autoplay" in OS.get_cmdline_user_args()


func _ready() -> void:
	inputs.resize(Brain.INPUT_COUNT)


func _physics_process(delta: float) -> void:
	time += delta
	_play(delta)
	var before := action
	action = _think(delta)
	boss = _walk(boss, clue, SPEEDS.get(action, 0.0) * delta)
	queue_redraw()
	if autoplay and action != before:
		print("%.2f %s hp %d" % [time, Brain.ACTION_NAMES[action], hp])
	if autoplay and action == Brain.ACTION_DIE:
		print("done")
		get_tree().quit()


## The game passes only what the boss perceives. Phases, timers and dice are the brain's.
func _think(delta: float) -> int:
	var seen := _sees_hero()
	clue = hero if seen else clue
	inputs[Brain.INPUT_DT] = delta
	inputs[Brain.INPUT_HP] = hp
	inputs[Brain.INPUT_DISTANCE] = boss.distance_to(hero) if seen else Brain.ABSENT
	inputs[Brain.INPUT_PLAYER_BLOCKS] = int(blocks)
	inputs[Brain.INPUT_STAGGERED] = int(time - staggered_at < 0.5)
	return brain.step(memory, inputs)


func _play(delta: float) -> void:
	var goal := hero + Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	var strikes := Input.is_action_pressed("ui_select")
	blocks = Input.is_physical_key_pressed(KEY_SHIFT)
	if autoplay:
		for start: int in SCRIPT:
			goal = SCRIPT[start] if time >= start else goal
		strikes = time > 20.0 and fmod(time, 8.0) < 5.0
		if time > 20.0:
			goal = boss if strikes else HALL.get_center() + (HALL.get_center() - boss).normalized() * 8.0
	hero = _walk(hero, goal, (2.0 if blocks else 6.0) * delta)
	if strikes and hero.distance_to(boss) < 2.0 and time - struck_at > 1.5:
		struck_at = time
		hp = maxi(hp - 6, 0)
		if action == Brain.ACTION_SLAM and hp <= 66:  # Once it is hurt, a blow breaks its slam.
			staggered_at = time


## A step that slides along the pillar.
func _walk(from: Vector2, goal: Vector2, length: float) -> Vector2:
	var to := from.move_toward(goal, length).clamp(HALL.position, HALL.end)
	var way := (to - from).sign() * length
	for place: Vector2 in [to, from + Vector2(way.x, 0), from + Vector2(0, way.y)]:
		if not PILLAR.has_point(place):
			return place
	return from


func _sees_hero() -> bool:
	return not range(48).any(func(step: int) -> bool: return PILLAR.has_point(boss.lerp(hero, step / 48.0)))


func _draw() -> void:
	draw_rect(Rect2(PILLAR.position * METRE, PILLAR.size * METRE), Color.DIM_GRAY)
	draw_circle(boss * METRE, REACHES.get(action, 0.0) * METRE, Color(1, 0.4, 0.3, 0.25))
	if action == Brain.ACTION_SHOOT:
		draw_line(boss * METRE, clue * METRE, Color.ORANGE, 2)
	draw_circle(boss * METRE, 18, Color.DIM_GRAY if hp == 0 else Color.TOMATO)
	draw_circle(hero * METRE, 9, Color.WHITE if blocks else Color.SKY_BLUE)
	_write(boss * METRE + Vector2(-40, -26), "%s, hp %d" % [Brain.ACTION_NAMES[action], hp])
	_write(Vector2(16, 474), "Arrows move. Space strikes. Shift blocks. The pillar hides you.")


func _write(place: Vector2, text: String) -> void:
	draw_string(ThemeDB.fallback_font, place, text, HORIZONTAL_ALIGNMENT_LEFT, -1, 14)
