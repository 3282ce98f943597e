class_name NpcDecisionBrain
extends RefCounted
## npc_decision: a 4-8-4 net that decides on actions.
##
## Made by npcbrain, and yours to ship with no licence or credit. A new export replaces it.
##
##  [codeblock]
##  var brain := NpcDecisionBrain.new()
##  var action := brain.decide([2, 1, 0, 0])
##  print(NpcDecisionBrain.ACTION_NAMES[action], brain.scores, brain.in_range)
##  [/codeblock]
##
## Inputs are raw game values. One outside its range is clamped. The allowed action with the highest
## score wins. If none is allowed, or an input is NaN, the fallback is taken, which is flee. A
## decision allocates nothing.
##
## Keep the inputs in a PackedFloat32Array of your own, since a literal is a new array each time.
## One instance serves any number of characters on one thread.

# The place of each input.
const INPUT_HEALTH := 0  # 0 to 2
const INPUT_KNIFE := 1  # 0 or 1
const INPUT_GUN := 2  # 0 or 1
const INPUT_AMMO := 3  # 0 to 2

# The index of each action.
const ACTION_SHOOT := 0
const ACTION_KNIFE_ATTACK := 1
const ACTION_RELOAD := 2
const ACTION_FLEE := 3  # the fallback

const INPUT_COUNT := 4
const ACTION_COUNT := 4
const MEMORY_COUNT := 0
## Whether it plays by drawing its choices, at a temperature of 1.
const SAMPLE := false
const INPUT_NAMES: Array[String] = [
	"health", "knife", "gun", "ammo",
]
const ACTION_NAMES: Array[String] = [
	"shoot", "knife_attack", "reload", "flee",
]
## For the add-on's live view and traces.
const ABOUT := {
	"memory": [],
	"categories": {},
	"requires": {"shoot": "gun and ammo > 0", "knife_attack": "knife", "reload": "gun and ammo == 0"},
	"rules": {},
}

const _AT_INPUT_MIN := 0
const _AT_INPUT_MAX := 4
const _AT_INPUT_OFFSET := 8
const _AT_INPUT_FACTOR := 12
const _WEIGHTS: PackedFloat32Array = [
	# each input's min
	0.0, 0.0, 0.0, 0.0,
	# each input's max
	2.0, 1.0, 1.0, 2.0,
	# each input's offset
	1.5625, 0.5, 0.5, 0.8125,
	# each input's factor
	2.0158105, 2.0, 2.0, 1.2381172,
]
const _LAYER1: Array[Projection] = [  # each the weights from four values to four units
	Projection(Vector4(1.3725079, -1.7515739, -0.19014929, -0.5928088),
		Vector4(-1.1413137, 1.948929, -0.094082795, 0.2930665),
		Vector4(-0.035999503, -3.645667, -1.3914646, -1.3615083),
		Vector4(3.1889236, 1.3715549, 3.342119, -4.0822124)),
	Projection(Vector4(-0.413902, -1.209647, 0.8447888, -1.0662123),
		Vector4(2.1587145, -2.4006424, -1.6725233, -2.3868957),
		Vector4(2.8320096, 2.360301, 2.2262595, 2.7171173),
		Vector4(-0.2394872, -0.34257218, 2.5811584, -0.5771376)),
]
const _LAYER2: Array[Projection] = [  # each the weights from four values to four units
	Projection(Vector4(1.9515141, 0.25551137, -2.7704997, -1.9209216),
		Vector4(-5.110252, 4.485096, -3.6786022, 2.1926343),
		Vector4(0.43085402, -0.70100874, -4.2658224, 2.849582),
		Vector4(-4.5082293, 0.55201685, 1.6127979, -0.5705146)),
	Projection(Vector4(1.4420696, -0.9479866, 2.2808974, -4.8962483),
		Vector4(-0.5114214, -3.6389172, 0.9517493, 2.5156803),
		Vector4(3.8887177, -1.2533994, -1.9095417, -2.1285508),
		Vector4(-0.21420312, -3.953679, 1.8634096, 2.2753868)),
]
const _ALL := []

# These tell of the latest decision. The next one overwrites them.
## The logits, activated.
var scores := PackedFloat64Array()
## Its rule does not hold.
var forbidden: Array[bool] = []
## No input was clamped or unknown.
var in_range := false
## The fallback is taken.
var fell_back := false

var _values := PackedFloat64Array()  # the features, then each hidden layer's units
var _logits := PackedFloat64Array()  # the scores before their activation
var _shares := PackedFloat64Array()  # of a draw
var _has_nan := false


func _init() -> void:
	scores.resize(ACTION_COUNT)
	forbidden.resize(ACTION_COUNT)
	_values.resize(15)
	_logits.resize(7)
	_shares.resize(4)


## Returns the action's index.
## [br][param allowed] is a flag per action: your own mask, for cooldowns and the like.
## [br]The [param current] action stays until beaten by [param margin].
## [br]A [param temperature] draws an allowed action, and needs your [param random] from 0 up to 1.
func decide(
	inputs: PackedFloat32Array,
	allowed: Array = _ALL,
	current := -1,
	margin := 0.0,
	temperature := 0.0,
	random := NAN,
) -> int:
	assert(inputs.size() == INPUT_COUNT, "Give one value for each of INPUT_NAMES.")
	if temperature > 0 and is_nan(random):
		push_error("A temperature needs a random number.")
		temperature = 0.0
	return _decide_action(_WEIGHTS, inputs, allowed, current, margin, temperature, random)


## The same, for code that also runs brains with memory. This one has none.
func step(
	_memory: PackedFloat32Array,
	inputs: PackedFloat32Array,
	allowed: Array = _ALL,
	current := -1,
	margin := 0.0,
	temperature := 0.0,
	random := NAN,
) -> int:
	return decide(inputs, allowed, current, margin, temperature, random)


## That of a character with no past.
static func new_memory() -> PackedFloat32Array:
	var memory := PackedFloat32Array()
	memory.resize(MEMORY_COUNT)
	reset(memory)
	return memory


## Whether a loaded memory means to this brain what it meant when it was saved.
static func memory_fits(memory: PackedFloat32Array) -> bool:
	return memory.size() == MEMORY_COUNT


## Forgets the past, as at the start of an episode.
static func reset(memory: PackedFloat32Array) -> void:
	memory.fill(0.0)


## Whether this engine decides as the trained brain did.
func self_test() -> bool:
	var cases: Array[PackedFloat32Array] = [
		[2.0, 1.0, 0.0, 0.0, 1.0, 0.00012, 0.97795, 0.0148, 0.04563],
		[1.0, 0.0, 1.0, 0.0, 2.0, 0.013, 0.00036, 0.98207, 0.07345],
		[1.0, 1.0, 1.0, 1.0, 3.0, 0.01138, 0.00687, 0.02941, 0.76719],
		[2.0, 1.0, 1.0, 2.0, 0.0, 0.98455, 0.01257, 0.00028, 0.00691],
		[0.0, 1.0, 1.0, 0.0, 2.0, 6e-05, 0.02799, 0.69188, 0.44068],
		[0.0, 1.0, 1.0, 2.0, 3.0, 0.03653, 0.00816, 0.00244, 0.827],
	]
	for inputs in cases:
		if not _passes(_WEIGHTS, inputs, _ALL):
			return false
	return true


# Raw inputs to the net's features.
func _encode(w: PackedFloat32Array, inputs: PackedFloat32Array) -> void:
	in_range = true
	_has_nan = false
	for i in INPUT_COUNT:
		var x := inputs[i]
		var low := w[_AT_INPUT_MIN + i]
		var high := w[_AT_INPUT_MAX + i]
		var held := x
		if not (x >= low and x <= high):
			held = minf(maxf(x, low), high)
			in_range = false
			if is_nan(x):
				_has_nan = true
		_values[i] = (held - w[_AT_INPUT_OFFSET + i]) * w[_AT_INPUT_FACTOR + i]
	fell_back = _has_nan


# 4 values to 8 units.
func _layer1() -> void:
	var v := _values  # A local is read faster, and this is the same array.
	var sums0 := Vector4(-0.18312767, 0.6166706, 2.4735284, 0.2148857)
	var sums1 := Vector4(2.4978914, 1.4158756, -2.3270106, 1.4477031)
	var x := Vector4(v[0], v[1], v[2], v[3])
	sums0 += _LAYER1[0] * x
	sums1 += _LAYER1[1] * x
	v[4] = 1.0 / (1.0 + exp(-sums0.x))
	v[5] = 1.0 / (1.0 + exp(-sums0.y))
	v[6] = 1.0 / (1.0 + exp(-sums0.z))
	v[7] = 1.0 / (1.0 + exp(-sums0.w))
	v[8] = 1.0 / (1.0 + exp(-sums1.x))
	v[9] = 1.0 / (1.0 + exp(-sums1.y))
	v[10] = 1.0 / (1.0 + exp(-sums1.z))
	v[11] = 1.0 / (1.0 + exp(-sums1.w))


# 8 values to 4 units.
func _layer2() -> void:
	var v := _values  # A local is read faster, and this is the same array.
	var sums0 := Vector4(-1.1638818, 0.23568644, -1.7466121, -2.0541975)
	var x := Vector4(v[4], v[5], v[6], v[7])
	sums0 += _LAYER2[0] * x
	x = Vector4(v[8], v[9], v[10], v[11])
	sums0 += _LAYER2[1] * x
	_logits[0] = sums0.x
	_logits[1] = sums0.y
	_logits[2] = sums0.z
	_logits[3] = sums0.w


func _forward() -> void:
	_layer1()
	_layer2()


func _check_rules(inputs: PackedFloat32Array) -> void:
	# requires gun and ammo > 0
	forbidden[ACTION_SHOOT] = not (inputs[INPUT_GUN] != 0.0 and inputs[INPUT_AMMO] > 0.0)
	forbidden[ACTION_KNIFE_ATTACK] = inputs[INPUT_KNIFE] == 0.0 # requires knife
	# requires gun and ammo == 0
	forbidden[ACTION_RELOAD] = not (inputs[INPUT_GUN] != 0.0 and inputs[INPUT_AMMO] == 0.0)


# From the last layer's sums to the open action with the highest logit, or the fallback.
func _choose(inputs: PackedFloat32Array, allowed: Array) -> int:
	_check_rules(inputs)
	var best := 0
	var most := 0.0
	var found := false
	for k in ACTION_COUNT:
		var logit := _logits[k]
		var leads := not found or logit > most
		if leads and not forbidden[k] and (allowed.is_empty() or bool(allowed[k])):
			best = k
			most = logit
			found = true
	var falls := fell_back or not found
	if falls:
		fell_back = true
	return best if not falls else ACTION_FLEE


func _score() -> void:
	for k in ACTION_COUNT:
		scores[k] = 1.0 / (1.0 + exp(-_logits[k]))


# The open actions share the range of the random number by exp(logit / temperature).
func _draw(allowed: Array, best: int, temperature: float, random: float) -> int:
	var total := 0.0
	for k in ACTION_COUNT:
		_shares[k] = 0.0
		var gap := (_logits[best] - _logits[k]) / temperature
		if gap < 16.0 and not forbidden[k] and (allowed.is_empty() or bool(allowed[k])):
			_shares[k] = exp(-gap)
		total += _shares[k]
	var mark := minf(maxf(random, 0.0), 1.0) * total
	var drawn := best
	var start := 0.0
	for k in ACTION_COUNT:
		if _shares[k] > 0.0 and start <= mark:
			drawn = k
		start += _shares[k]
	return drawn


func _decide_action(
	w: PackedFloat32Array,
	inputs: PackedFloat32Array,
	allowed: Array,
	current: int,
	margin: float,
	temperature: float,
	random: float,
) -> int:
	_encode(w, inputs)
	_forward()
	var best := _choose(inputs, allowed)
	_score()
	for k in ACTION_COUNT:
		if _has_nan:
			scores[k] = 0.0
	in_range = in_range and not _has_nan
	if fell_back:
		return best
	if margin > 0.0 and current >= 0 and current < ACTION_COUNT:
		var lead := scores[best] - scores[current]
		if lead <= margin and not forbidden[current] and (allowed.is_empty() or bool(allowed[current])):
			return current
	return _draw(allowed, best, temperature, random) if temperature > 0.0 else best


func _meets(got: float, wanted: float) -> bool:
	var room := 0.001 * (1.0 - wanted) if wanted < 0.0 else 0.001 * (1.0 + wanted)
	return got >= wanted - room and got <= wanted + room


# Whether a case of the self-test holds. After its inputs come its result and its scores.
func _passes(w: PackedFloat32Array, inputs: PackedFloat32Array, allowed: Array) -> bool:
	var action := _decide_action(w, inputs, allowed, 0, 0.0, 0.0, 0.0)
	var met := _meets(float(action), inputs[INPUT_COUNT])
	for k in ACTION_COUNT:
		if not _meets(scores[k], inputs[INPUT_COUNT + k + 1]):
			met = false
	return met
