extends Node2D
## You hunt, and are recorded. Once fox.gd is exported into this folder, Tab hands over to it.
## With no window, 32 hunts run at once, and the exported brain plays them if there is one.

const Agent := preload("../addons/npcbrain/agent.gd")
const Hunt := preload("hunt.tscn")

const BRAIN := "res://chase/fox.gd"

var brain: Script = load(BRAIN) if ResourceLoader.exists(BRAIN) else null
var agents: Array[Agent] = []
var episodes := 0
var rewards := 0.0


func _ready() -> void:
	var headless := DisplayServer.get_name() == "headless"
	for i in 32 if headless else 1:
		var hunt: Node2D = Hunt.instantiate()
		var agent: Agent = hunt.get_node("NpcAgent")
		hunt.visible = not headless
		agent.brain = brain
		if agent.mode == Agent.Mode.PLAY and not brain:
			agent.mode = Agent.Mode.RECORD
		agent.episode_ended.connect(_count)
		agents.append(agent)
		add_child(hunt)


func _unhandled_key_input(event: InputEvent) -> void:
	if brain and event.is_action_pressed("ui_focus_next"):
		agents[0].mode = Agent.Mode.PLAY if agents[0].mode == Agent.Mode.RECORD else Agent.Mode.RECORD
		episodes = 0
		rewards = 0.0
		queue_redraw()


func _count(reward: float) -> void:
	episodes += 1
	rewards += reward
	queue_redraw()


func _score() -> String:
	return "Hunts: %d. Mean reward: %.3f" % [episodes, rewards / maxi(episodes, 1)]


func _exit_tree() -> void:
	print(_score())


func _draw() -> void:
	var help := "Left and Right steer, Up runs, Space pounces."
	if agents[0].mode == Agent.Mode.PLAY:
		help = "The brain hunts. Tab lets you."
	elif brain:
		help += " Tab lets the brain."
	draw_string(ThemeDB.fallback_font, Vector2(12, 28), _score(), HORIZONTAL_ALIGNMENT_LEFT, -1, 15)
	draw_string(ThemeDB.fallback_font, Vector2(12, 390), help, HORIZONTAL_ALIGNMENT_LEFT, -1, 13)
