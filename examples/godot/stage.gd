extends Node2D
## You play the level, and are recorded. Once its brain is exported, Tab hands over to it.
## With no window, 32 copies run at once, and the exported brain plays them if there is one.

const Agent := preload("addons/npcbrain/agent.gd")

@export var level: PackedScene
@export var exported := ""  ## The path of the brain's script.
@export var keys := ""

var brain: Script
var agents: Array[Agent] = []
var episodes := 0
var rewards := 0.0


func _ready() -> void:
	brain = load(exported) if ResourceLoader.exists(exported) else null
	var headless := DisplayServer.get_name() == "headless"
	for i in 32 if headless else 1:
		var copy: Node2D = level.instantiate()
		var agent: Agent = copy.get_node("NpcAgent")
		copy.visible = not headless
		agent.brain = brain
		if agent.mode == Agent.Mode.PLAY and not brain:
			agent.mode = Agent.Mode.RECORD
		agent.episode_ended.connect(_count)
		agents.append(agent)
		add_child(copy)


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
	return "Episodes: %d. Mean reward: %.3f" % [episodes, rewards / maxi(episodes, 1)]


func _exit_tree() -> void:
	print(_score())


func _draw() -> void:
	var help := keys
	if agents[0].mode == Agent.Mode.PLAY:
		help = "The brain plays. Tab lets you."
	elif brain:
		help += " Tab lets the brain."
	draw_string(ThemeDB.fallback_font, Vector2(12, 28), _score(), HORIZONTAL_ALIGNMENT_LEFT, -1, 15)
	draw_string(ThemeDB.fallback_font, Vector2(12, 390), help, HORIZONTAL_ALIGNMENT_LEFT, -1, 13)
