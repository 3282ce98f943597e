class_name NpcDecisionBrain
extends RefCounted
## npc_decision: a 4-8-4 net that decides on actions.
##
## Made by npcbrain. This code is yours: use, change and ship it as you like, with no licence or
## credit. A new export replaces it.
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
const INPUT_NAMES: Array[String] = [
	"health", "knife", "gun", "ammo",
]
const ACTION_NAMES: Array[String] = [
	"shoot", "knife_attack", "reload", "flee",
]

# Where each part of the weights starts, after the layers.
const _AT_INPUT_MIN := 76
const _AT_INPUT_MAX := 80
const _AT_INPUT_OFFSET := 84
const _AT_INPUT_FACTOR := 88
const _WEIGHTS: PackedFloat32Array = [
	# layer 1: the biases, then a row of weights for each of 4 inputs
	-0.18312767, 0.6166706, 2.4735284, 0.2148857, 2.4978914, 1.4158756, -2.3270106, 1.4477031,
	1.3725079, -1.7515739, -0.19014929, -0.5928088, -0.413902, -1.209647, 0.8447888, -1.0662123,
	-1.1413137, 1.948929, -0.094082795, 0.2930665, 2.1587145, -2.4006424, -1.6725233, -2.3868957,
	-0.035999503, -3.645667, -1.3914646, -1.3615083, 2.8320096, 2.360301, 2.2262595, 2.7171173,
	3.1889236, 1.3715549, 3.342119, -4.0822124, -0.2394872, -0.34257218, 2.5811584, -0.5771376,
	# layer 2: the biases, then a row of weights for each of 8 inputs
	-1.1638818, 0.23568644, -1.7466121, -2.0541975,
	1.9515141, 0.25551137, -2.7704997, -1.9209216,
	-5.110252, 4.485096, -3.6786022, 2.1926343,
	0.43085402, -0.70100874, -4.2658224, 2.849582,
	-4.5082293, 0.55201685, 1.6127979, -0.5705146,
	1.4420696, -0.9479866, 2.2808974, -4.8962483,
	-0.5114214, -3.6389172, 0.9517493, 2.5156803,
	3.8887177, -1.2533994, -1.9095417, -2.1285508,
	-0.21420312, -3.953679, 1.8634096, 2.2753868,
	# each input's min
	0.0, 0.0, 0.0, 0.0,
	# each input's max
	2.0, 1.0, 1.0, 2.0,
	# each input's offset
	1.5625, 0.5, 0.5, 0.8125,
	# each input's factor
	2.0158105, 2.0, 2.0, 1.2381172,
]
const _SIZES: PackedInt32Array = [4, 8, 4]  # the features, then each layer's units
const _SUMS := 12  # where the last layer's sums start among the values
const _ALL := []

## Of the latest decision, as are the next. The next decision overwrites them.
var scores := PackedFloat64Array()
## Each action's rule does not hold.
var forbidden: Array[bool] = []
## No input was clamped or unknown.
var in_range := true
## The fallback was taken.
var fell_back := false

var _values := PackedFloat64Array()  # laid out as _SIZES
var _logits := PackedFloat64Array()  # the scores before the last activation
var _has_nan := false
var _open: Array[bool] = []
var _shares := PackedFloat64Array()


func _init() -> void:
	scores.resize(ACTION_COUNT)
	forbidden.resize(ACTION_COUNT)
	_values.resize(16)
	_logits.resize(ACTION_COUNT)
	_open.resize(ACTION_COUNT)
	_shares.resize(ACTION_COUNT)


## Returns the action's index.[br]
## [param allowed] is a flag per action: your own mask, for cooldowns and the like.[br]
## The [param current] action stays until another's score beats it by [param margin].[br]
## With a [param temperature], an allowed action is drawn by your [param random] from 0 up to 1.
func decide(
	inputs: PackedFloat32Array,
	allowed: Array = _ALL,
	current := -1,
	margin := 0.0,
	temperature := 0.0,
	random := 0.0,
) -> int:
	in_range = _encode(inputs)
	fell_back = _has_nan
	_forward()
	_score(scores)
	if _has_nan:
		scores.fill(0)
	_forbid(inputs)
	var best := -1  # A tie goes to the first.
	for k in ACTION_COUNT:
		_open[k] = not forbidden[k] and (allowed.is_empty() or bool(allowed[k]))
		if _open[k] and (best < 0 or _logits[k] > _logits[best]):
			best = k
	if fell_back or best < 0:
		fell_back = true
		return ACTION_FLEE
	if margin > 0 and current >= 0 and current < ACTION_COUNT and _open[current]:
		if scores[best] - scores[current] <= margin:
			return current
	return _draw(best, temperature, random) if temperature > 0 else best


## Whether this engine decides as the trained brain did.
func self_test() -> bool:
	var cases: Array[PackedFloat32Array] = [  # inputs, then the action, then the scores
		[2.0, 1.0, 0.0, 0.0, 1.0, 0.00012, 0.97795, 0.0148, 0.04563],
		[1.0, 0.0, 1.0, 0.0, 2.0, 0.013, 0.00036, 0.98207, 0.07345],
		[1.0, 1.0, 1.0, 1.0, 3.0, 0.01138, 0.00687, 0.02941, 0.76719],
		[2.0, 1.0, 1.0, 2.0, 0.0, 0.98455, 0.01257, 0.00028, 0.00691],
		[0.0, 1.0, 1.0, 0.0, 2.0, 6e-05, 0.02799, 0.69188, 0.44068],
		[0.0, 1.0, 1.0, 2.0, 3.0, 0.03653, 0.00816, 0.00244, 0.827],
	]
	for row in cases:
		var got := PackedFloat64Array([decide(row.slice(0, INPUT_COUNT))]) + scores
		for i in got.size():
			var wanted := row[INPUT_COUNT + i]
			if not absf(got[i] - wanted) <= 0.001 * (1.0 + absf(wanted)):
				return false
	return true


# Raw inputs to features. True if all are in range.
func _encode(inputs: PackedFloat32Array) -> bool:
	assert(inputs.size() == INPUT_COUNT, "Give one value for each of INPUT_NAMES.")
	var inside := true
	var at := 0
	_has_nan = false
	for i in INPUT_COUNT:
		var x := inputs[i]
		var low := _WEIGHTS[_AT_INPUT_MIN + i]
		var held := _clamp(x, low, _WEIGHTS[_AT_INPUT_MAX + i])
		if held != x:
			inside = false
			_has_nan = _has_nan or is_nan(x)
		_values[at] = (held - _WEIGHTS[_AT_INPUT_OFFSET + i]) * _WEIGHTS[_AT_INPUT_FACTOR + i]
		at += 1
	return inside


func _forward() -> void:
	var w := _WEIGHTS  # Locals are read faster, and these are the same arrays.
	var values := _values
	var at := 0
	var from := 0
	for layer in _SIZES.size() - 1:
		var units := _SIZES[layer + 1]
		var to := from + _SIZES[layer]
		for u in units:
			var j := at + u
			var sum := w[j]
			for i in range(from, to):
				j += units
				sum += w[j] * values[i]
			if to < _SUMS:
				sum = _sigmoid(sum)
			values[to + u] = sum
		at += (_SIZES[layer] + 1) * units
		from = to


func _score(out: PackedFloat64Array) -> void:
	for k in ACTION_COUNT:
		_logits[k] = _values[_SUMS + k]
	for k in ACTION_COUNT:
		out[k] = _sigmoid(_logits[k])


func _forbid(inputs: PackedFloat32Array) -> void:
	# shoot requires gun and ammo > 0
	forbidden[ACTION_SHOOT] = not (inputs[INPUT_GUN] != 0.0 and inputs[INPUT_AMMO] > 0.0)
	# knife_attack requires knife
	forbidden[ACTION_KNIFE_ATTACK] = not (inputs[INPUT_KNIFE] != 0.0)
	# reload requires gun and ammo == 0
	forbidden[ACTION_RELOAD] = not (inputs[INPUT_GUN] != 0.0 and inputs[INPUT_AMMO] == 0.0)


func _draw(best: int, temperature: float, random: float) -> int:
	var total := 0.0
	for k in ACTION_COUNT:
		_shares[k] = exp((_logits[k] - _logits[best]) / temperature) if _open[k] else 0.0
		total += _shares[k]
	var left := random * total
	for k in ACTION_COUNT:
		left -= _shares[k]
		if _shares[k] > 0 and left < 0:
			return k
	return best


static func _clamp(x: float, low: float, high: float) -> float:
	return (x if x < high else high) if x > low else low


static func _sigmoid(z: float) -> float:
	return 1.0 / (1.0 + exp(-z))
