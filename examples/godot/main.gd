extends Node2D
## A duel against the exported NPC. With `-- --autoplay`, it plays one minute by itself and records
## the NPC's own decisions.

const Brain := preload("npc_decision.gd")
const Recorder := preload("recorder.gd")

const RECORDING := "user://recording.csv"
# What the game can do. A retrained brain may know fewer of them, and in another order.
const ACTIONS: Array[String] = ["shoot", "knife_attack", "reload", "flee"]
const FIELD := Rect2(20, 60, 600, 300)
const SUPPLY := Vector2(560, 100)
const LOADOUTS: Array[Vector2i] = [Vector2i(0, 1), Vector2i(1, 0), Vector2i(1, 1)]  # knife, gun
const SPEED := 90.0  # pixels a second
const REACH := 24.0
const THINKING_TIME := 0.25

var brain := Brain.new()
var state := PackedFloat32Array([0, 0, 0, 0])  # the NPC's, as its brain takes it
var action := "flee"
var npc := Vector2.ZERO
var player := Vector2(120, 210)
var lives := 0  # that the NPC has begun
var hits_taken := 0  # by the player
var autoplay := "--autoplay" in OS.get_cmdline_user_args()
var time := 0.0
var next_thought := 0.0
var npc_attacked := -INF  # when
var player_attacked := -INF


func _ready() -> void:
	if not brain.self_test():  # not in assert(), which a release build leaves out
		push_error("This build does not decide as the trained brain did.")
	print("Recording to ", ProjectSettings.globalize_path(RECORDING))
	_spawn()


func _physics_process(delta: float) -> void:
	time += delta
	_play(delta)
	if time >= next_thought:
		next_thought = time + THINKING_TIME
		_think()
	_act(delta)
	queue_redraw()
	if autoplay and time >= 60.0:
		print("The NPC began %d lives and hit %d times.\ndone" % [lives, hits_taken])
		get_tree().quit()


func _think() -> void:
	action = Brain.ACTION_NAMES[brain.decide(state)]
	var taught := autoplay
	for k in ACTIONS.size():
		if Input.is_physical_key_pressed((KEY_1 + k) as Key) and not _is_forbidden(ACTIONS[k]):
			action = ACTIONS[k]
			taught = true
	if taught:
		Recorder.record(RECORDING, Brain.INPUT_NAMES, state, action)


func _is_forbidden(choice: String) -> bool:
	var k := Brain.ACTION_NAMES.find(choice)
	return k >= 0 and brain.forbidden[k]


func _score(choice: String) -> float:
	var k := Brain.ACTION_NAMES.find(choice)
	return brain.scores[k] if k >= 0 else 0.0


func _act(delta: float) -> void:
	var rested := time - npc_attacked > 1.0
	match action:
		"shoot":
			if rested and state[Brain.INPUT_AMMO] > 0:
				state[Brain.INPUT_AMMO] -= 1
				_hit_player()
		"knife_attack":
			if npc.distance_to(player) > REACH:
				npc = npc.move_toward(player, SPEED * delta)
			elif rested:
				_hit_player()
		"reload":
			npc = npc.move_toward(SUPPLY, SPEED * delta)
			if npc == SUPPLY:
				state[Brain.INPUT_AMMO] = 2
		"flee":
			npc += player.direction_to(npc) * SPEED * delta
			npc = npc.clamp(FIELD.position, FIELD.end)


func _hit_player() -> void:
	npc_attacked = time
	hits_taken += 1


func _play(delta: float) -> void:
	var way := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	var shoots := Input.is_action_just_pressed("ui_select")
	if autoplay:
		way = Vector2.from_angle(time) / 3
		shoots = time - maxf(player_attacked, 0.0) > 6.0
	player = (player + way * 1.5 * SPEED * delta).clamp(FIELD.position, FIELD.end)
	if shoots:
		player_attacked = time
		state[Brain.INPUT_HEALTH] -= 1
		if state[Brain.INPUT_HEALTH] == 0:
			_spawn()


func _spawn() -> void:
	var loadout := LOADOUTS[lives % LOADOUTS.size()]
	lives += 1
	npc = Vector2(420, 260)
	state[Brain.INPUT_HEALTH] = 2
	state[Brain.INPUT_KNIFE] = loadout.x
	state[Brain.INPUT_GUN] = loadout.y
	state[Brain.INPUT_AMMO] = 2 * loadout.y


func _draw() -> void:
	draw_rect(Rect2(SUPPLY - Vector2(14, 14), Vector2(28, 28)), Color.GOLDENROD)
	if time - maxf(npc_attacked, player_attacked) < 0.1:
		draw_line(npc, player, Color.WHITE, 2)
	draw_circle(player, 10, Color.SKY_BLUE)
	draw_circle(npc, 10, Color.TOMATO)
	_write(npc + Vector2(-20, -16), action)
	for i in Brain.INPUT_COUNT:
		_write(Vector2(20 + 150 * i, 22), "%s: %d" % [Brain.INPUT_NAMES[i], state[i]])
	for k in ACTIONS.size():
		var text := "[%d] %s %.2f" % [k + 1, ACTIONS[k], _score(ACTIONS[k])]
		_write(Vector2(20 + 150 * k, 42), text, Color.DIM_GRAY if _is_forbidden(ACTIONS[k]) else Color.WHITE)
	var help := "Arrows move, Space shoots. Hold 1 to 4 to teach the NPC. It has hit you %d times."
	_write(Vector2(20, 390), help % hits_taken)


func _write(place: Vector2, text: String, color := Color.WHITE) -> void:
	draw_string(ThemeDB.fallback_font, place, text, HORIZONTAL_ALIGNMENT_LEFT, -1, 13, color)
