extends Node2D
## Creeps walk to the gate, and a tower shoots one at a time. The child NpcAgent picks which.

const Agent := preload("../addons/npcbrain/agent.gd")

const TOWER := Vector2(330, 300)
const START := 20.0
const GATE := 610.0
const DAMAGE := 2.6  # hit points a second
const ARRIVALS := 0.9  # creeps a second

var creeps: Array[Creep] = []
var clicked: Creep

@onready var agent: Agent = $NpcAgent


class Creep:
	var way := GATE - START  # pixels to the gate
	var speed := randf_range(40, 110)  # pixels a second
	var hp := randf_range(0.5, 8)
	var lane := randf_range(90, 230)

	func place() -> Vector2:
		return Vector2(GATE - way, lane)


func begin_episode() -> void:
	creeps.assign(range(3).map(func(_number: int) -> Creep: return Creep.new()))


func brain_inputs() -> Dictionary:
	return {"creeps": creeps}  # The agent's `lists` names the fields that are read.


func player_controls() -> Dictionary:
	if DisplayServer.get_name() != "headless":
		return {"target": creeps.find(clicked)}
	# With no window there is no mouse. This player shoots the creep nearest to the gate.
	var ways := creeps.map(func(creep: Creep) -> float: return creep.way)
	return {"target": ways.find(ways.min())}


func _unhandled_input(event: InputEvent) -> void:
	if event is InputEventMouseButton and event.pressed:
		for creep in creeps:
			if creep.place().distance_to(get_local_mouse_position()) < 24:
				clicked = creep


func _physics_process(delta: float) -> void:
	if agent.ended:
		return
	var target: Creep = agent.picked("target")
	if target:
		target.hp -= DAMAGE * delta
	for creep: Creep in creeps.duplicate():
		creep.way -= creep.speed * delta
		if creep.hp <= 0 or creep.way <= 0:
			creeps.erase(creep)
			agent.add_reward(1 if creep.hp <= 0 else 0)
	if randf() < ARRIVALS * delta and creeps.size() < agent.max_items:
		creeps.append(Creep.new())
	if visible:
		queue_redraw()


func _draw() -> void:
	draw_rect(Rect2(START - 8, 70, GATE - START + 8, 180), Color(0.27, 0.23, 0.18))
	draw_rect(Rect2(GATE, 70, 12, 180), Color.STEEL_BLUE)
	var target: Creep = agent.picked("target")
	if target in creeps:
		draw_line(TOWER, target.place(), Color.GOLD, 2)
	draw_circle(TOWER, 18, Color.LIGHT_SLATE_GRAY)
	for creep in creeps:  # The larger, the more hit points; the redder, the faster.
		var colour := Color.YELLOW_GREEN.lerp(Color.ORANGE_RED, (creep.speed - 40) / 70)
		draw_circle(creep.place(), 4 + 1.5 * creep.hp, colour)
