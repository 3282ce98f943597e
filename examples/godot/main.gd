extends Node2D
## A duel against the exported NPC, which the child NpcAgent drives. With `-- --autoplay`, it plays
## one minute by itself and records the NPC's own decisions.

const Agent := preload("addons/npcbrain/agent.gd")

const FIELD := Rect2(20, 60, 600, 300)
const SUPPLY := Vector2(560, 100)
const LOADOUTS: Array[Vector2i] = [Vector2i(0, 1), Vector2i(1, 0), Vector2i(1, 1)]  # knife, gun
const SPEED := 90.0  # pixels a second
const REACH := 24.0

var state := {"health": 0, "knife": 0, "gun": 0, "ammo": 0}  # the NPC's
var npc := Vector2.ZERO
var player := Vector2(120, 210)
var lives := 0  # that the NPC has begun
var hits_taken := 0  # by the player
var autoplay := "--autoplay" in OS.get_cmdline_user_args()
var time := 0.0
var npc_attacked := -INF  # when
var player_attacked := -INF

@onready var agent: Agent = $NpcAgent


func begin_episode() -> void:
	var loadout := LOADOUTS[lives % LOADOUTS.size()]
	lives += 1
	npc = Vector2(420, 260)
	state = {"health": 2, "knife": loadout.x, "gun": loadout.y, "ammo": 2 * loadout.y}


func brain_inputs() -> Dictionary:
	return state


func player_controls() -> Dictionary:
	for k in agent.actions.size():
		if Input.is_physical_key_pressed((KEY_1 + k) as Key) and not _is_forbidden(agent.actions[k]):
			return {"action": agent.actions[k]}
	return agent.controls if autoplay else {}


func _physics_process(delta: float) -> void:
	time += delta
	_play(delta)
	_act(delta)
	queue_redraw()
	if autoplay and time >= 60.0:
		print("The NPC began %d lives and hit %d times.\ndone" % [lives, hits_taken])
		get_tree().quit()


# A retrained brain may know fewer of the game's actions, and in another order.
func _place(action: String) -> int:
	return agent.playing().ACTION_NAMES.find(action) if agent.playing() else -1


func _is_forbidden(action: String) -> bool:
	return _place(action) >= 0 and agent.playing().forbidden[_place(action)]


func _score(action: String) -> float:
	return agent.playing().scores[_place(action)] if _place(action) >= 0 else 0.0


func _act(delta: float) -> void:
	var rested := time - npc_attacked > 1.0
	match agent.controls.action:
		"shoot":
			if rested and state.ammo > 0:
				state.ammo -= 1
				_hit_player()
		"knife_attack":
			if npc.distance_to(player) > REACH:
				npc = npc.move_toward(player, SPEED * delta)
			elif rested and state.knife:
				_hit_player()
		"reload":
			npc = npc.move_toward(SUPPLY, SPEED * delta)
			if npc == SUPPLY:
				state.ammo = 2 * state.gun
		"flee":
			npc += player.direction_to(npc) * SPEED * delta
			npc = npc.clamp(FIELD.position, FIELD.end)


func _hit_player() -> void:
	npc_attacked = time
	hits_taken += 1
	agent.add_reward(1.0)


func _play(delta: float) -> void:
	var way := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	var shoots := Input.is_action_just_pressed("ui_select")
	if autoplay or DisplayServer.get_name() == "headless":
		way = Vector2.from_angle(time) / 3
		shoots = time - maxf(player_attacked, 0.0) > 6.0
	player = (player + way * 1.5 * SPEED * delta).clamp(FIELD.position, FIELD.end)
	if shoots:
		player_attacked = time
		state.health -= 1
		if state.health == 0:
			agent.end_episode()


func _draw() -> void:
	draw_rect(Rect2(SUPPLY - Vector2(14, 14), Vector2(28, 28)), Color.GOLDENROD)
	if time - maxf(npc_attacked, player_attacked) < 0.1:
		draw_line(npc, player, Color.WHITE, 2)
	draw_circle(player, 10, Color.SKY_BLUE)
	draw_circle(npc, 10, Color.TOMATO)
	_write(npc + Vector2(-20, -16), agent.controls.action)
	for i in state.size():
		_write(Vector2(20 + 150 * i, 22), "%s: %d" % [state.keys()[i], state.values()[i]])
	for k in agent.actions.size():
		var action := agent.actions[k]
		var text := "[%d] %s %.2f" % [k + 1, action, _score(action)]
		_write(Vector2(20 + 150 * k, 42), text, Color.DIM_GRAY if _is_forbidden(action) else Color.WHITE)
	var help := "Arrows move, Space shoots. Hold 1 to 4 to teach the NPC. It has hit you %d times."
	_write(Vector2(20, 390), help % hits_taken)


func _write(place: Vector2, text: String, color := Color.WHITE) -> void:
	draw_string(ThemeDB.fallback_font, place, text, HORIZONTAL_ALIGNMENT_LEFT, -1, 13, color)
