class_name TowerBrain
extends RefCounted
## tower: a (3-16-8) 8-8 net that decides on picks.
##
## Made by npcbrain, and yours to ship with no licence or credit. A new export replaces it.
##
##  [codeblock]
##  var brain := TowerBrain.new()
##  var inputs := PackedFloat32Array([0])
##  TowerBrain.set_creeps(inputs, items)
##  var results: PackedFloat32Array = []
##  brain.decide(inputs, results)
##  print(results, brain.scores, brain.in_range)
##  [/codeblock]
##
## Inputs are raw game values. One outside its range is clamped. A list's input is its length, and
## the fields of its items follow the other inputs. Only the items that are there are read. A longer
## list than there is room for is cut, and is not in range. A pick takes an item whenever its rule
## allows one, whatever the mask and the options. The results are the index of each pick's item or
## -1, in one array. A decision allocates nothing.
##
## Keep the inputs in a PackedFloat32Array of your own, since a literal is a new array each time.
## One instance serves any number of characters on one thread.

# The place of each input.
const INPUT_CREEPS := 0  # a list: how many items it has, of which the first 16 are read
const INPUT_CREEPS_0_WAY := 1  # creeps.0.way: 0.000440399 to 590
const INPUT_CREEPS_0_SPEED := 2  # creeps.0.speed: 40.0003 to 109.999
const INPUT_CREEPS_0_HP := 3  # creeps.0.hp: 9.09606e-06 to 7.99989

# The place of each result.
const RESULT_TARGET := 0  # an item's index, or -1 for none

# The index of each output, in the scores and the mask.
const OUTPUT_TARGET_0 := 0  # target.0
const OUTPUT_TARGET_1 := 1  # target.1
const OUTPUT_TARGET_2 := 2  # target.2
const OUTPUT_TARGET_3 := 3  # target.3
const OUTPUT_TARGET_4 := 4  # target.4
const OUTPUT_TARGET_5 := 5  # target.5
const OUTPUT_TARGET_6 := 6  # target.6
const OUTPUT_TARGET_7 := 7  # target.7
const OUTPUT_TARGET_8 := 8  # target.8
const OUTPUT_TARGET_9 := 9  # target.9
const OUTPUT_TARGET_10 := 10  # target.10
const OUTPUT_TARGET_11 := 11  # target.11
const OUTPUT_TARGET_12 := 12  # target.12
const OUTPUT_TARGET_13 := 13  # target.13
const OUTPUT_TARGET_14 := 14  # target.14
const OUTPUT_TARGET_15 := 15  # target.15
const OUTPUT_TARGET_NONE := 16  # target.none

const INPUT_COUNT := 49
const OUTPUT_COUNT := 17
const RESULT_COUNT := 1
const MEMORY_COUNT := 0
## Whether it plays by drawing its choices, at a temperature of 1.
const SAMPLE := false
const INPUT_NAMES: Array[String] = [
	"creeps", "creeps.0.way", "creeps.0.speed", "creeps.0.hp", "creeps.1.way", "creeps.1.speed",
	"creeps.1.hp", "creeps.2.way", "creeps.2.speed", "creeps.2.hp", "creeps.3.way",
	"creeps.3.speed", "creeps.3.hp", "creeps.4.way", "creeps.4.speed", "creeps.4.hp",
	"creeps.5.way", "creeps.5.speed", "creeps.5.hp", "creeps.6.way", "creeps.6.speed",
	"creeps.6.hp", "creeps.7.way", "creeps.7.speed", "creeps.7.hp", "creeps.8.way",
	"creeps.8.speed", "creeps.8.hp", "creeps.9.way", "creeps.9.speed", "creeps.9.hp",
	"creeps.10.way", "creeps.10.speed", "creeps.10.hp", "creeps.11.way", "creeps.11.speed",
	"creeps.11.hp", "creeps.12.way", "creeps.12.speed", "creeps.12.hp", "creeps.13.way",
	"creeps.13.speed", "creeps.13.hp", "creeps.14.way", "creeps.14.speed", "creeps.14.hp",
	"creeps.15.way", "creeps.15.speed", "creeps.15.hp",
]
const OUTPUT_NAMES: Array[String] = [
	"target.0", "target.1", "target.2", "target.3", "target.4", "target.5", "target.6", "target.7",
	"target.8", "target.9", "target.10", "target.11", "target.12", "target.13", "target.14",
	"target.15", "target.none",
]

const _AT_INPUT_MIN := 0
const _AT_INPUT_MAX := 4
const _AT_INPUT_OFFSET := 8
const _AT_INPUT_FACTOR := 12
const _FIRST_FEATURES: PackedInt32Array = [  # of each input
	3, 0, 1, 2,
]
const _SEEN: PackedInt32Array = [  # 1 for each input that the net sees
	0, 1, 1, 1,
]
const _WEIGHTS: PackedFloat32Array = [
	# each input's min
	0.0, 0.00044039864, 40.000317, 9.096056e-06,
	# each input's max
	16.0, 590.0, 109.99851, 7.9998865,
	# each input's offset
	4.176067, 373.23337, 72.64531, 4.524874,
	# each input's factor
	0.44646233, 0.006135686, 0.04988177, 0.45341313,
]
const _LAYER1: Array[Projection] = [  # each the weights from four values to four units
	Projection(Vector4(0.030536612, 0.046106484, 1.0365744, -1.3006288),
		Vector4(0.6647371, -0.72454214, 0.009526211, -0.078013405),
		Vector4(0.27250725, 0.39171436, -0.05706598, -0.3534274),
		Vector4(0.0, 0.0, 0.0, 0.0)),
	Projection(Vector4(-0.15346105, -0.032715656, -0.011312925, 0.17237681),
		Vector4(-0.37082195, -0.07998556, 0.926043, -1.3355142),
		Vector4(0.86227185, -1.0092325, -0.304845, -0.080712125),
		Vector4(0.0, 0.0, 0.0, 0.0)),
	Projection(Vector4(0.68247557, -0.780601, -0.3387664, -0.09018582),
		Vector4(-0.0047372454, 0.03143133, 0.058842126, 0.08082911),
		Vector4(0.09174104, 0.47602898, 1.0972106, -1.4557058),
		Vector4(0.0, 0.0, 0.0, 0.0)),
	Projection(Vector4(-0.092157744, 0.1266664, 1.02437, -0.87259376),
		Vector4(1.260063, -1.1528157, -0.055432852, 0.0040266262),
		Vector4(-0.20035894, -0.28473982, -0.18819773, 0.047553178),
		Vector4(0.0, 0.0, 0.0, 0.0)),
]
const _LAYER2: Array[Projection] = [  # each the weights from four values to four units
	Projection(Vector4(0.4365729, 0.05033064, 0.29722872, -1.582727),
		Vector4(0.26543608, 0.012920472, -0.13865173, -1.606042),
		Vector4(0.30386388, 0.021155315, -1.5697163, -1.3391641),
		Vector4(0.12913272, -0.09704538, -1.514869, -1.6376655)),
	Projection(Vector4(0.08198787, -1.6265403, -0.7812251, 0.26803124),
		Vector4(-0.058646303, -1.7262323, -0.8734603, -0.23472688),
		Vector4(0.32104546, -0.044018224, 0.33343053, -0.045977373),
		Vector4(-0.08074993, 0.25890473, 0.39619836, 0.37552813)),
	Projection(Vector4(-2.580771, -0.042454127, -0.7226087, -1.7264646),
		Vector4(-2.5638273, 0.10053577, -0.69934237, -1.8593558),
		Vector4(0.24161413, -0.02488667, -1.0348763, 0.15199031),
		Vector4(0.3212004, -0.12588577, -1.2671545, 0.31850073)),
	Projection(Vector4(-1.8681352, -1.4083754, -0.17722936, -1.4900612),
		Vector4(-1.9083885, -1.3584846, 0.49616006, -1.4190724),
		Vector4(-1.8447368, -0.03514443, 0.45653296, -1.241825),
		Vector4(-1.9839559, -0.008993735, 0.28637147, -1.458335)),
	Projection(Vector4(0.1279776, 0.0315329, 0.09692983, 0.10875654),
		Vector4(0.13641733, -0.048351876, 0.30860293, -0.15604389),
		Vector4(0.25926384, -1.7342091, 0.15732613, -0.009581538),
		Vector4(0.26779285, -1.7487185, -0.01554408, 0.09933485)),
	Projection(Vector4(0.27547178, 0.05393263, -1.6246146, 0.13403197),
		Vector4(-0.2928443, 0.3265982, -1.9859713, 0.16778734),
		Vector4(0.104381114, 0.171564, -0.25858983, 0.32981035),
		Vector4(0.10749634, 0.11345936, 0.6222532, 0.20360835)),
	Projection(Vector4(0.3076668, -1.1215916, 0.17138919, 0.18002093),
		Vector4(0.24453104, -1.167054, 0.0008987252, 0.22363521),
		Vector4(-2.14139, -1.1355128, 0.0740806, 0.2570705),
		Vector4(-2.4153106, -1.2323991, 0.24817427, -0.0807589)),
	Projection(Vector4(-0.010128878, 0.06902511, 0.47368297, 0.19984932),
		Vector4(-0.02343868, -0.006430475, 0.26079455, 0.01616607),
		Vector4(-1.1256887, -1.064261, 0.30855197, -1.9306314),
		Vector4(-1.509663, -0.75651646, 0.22453353, -1.6676753)),
]
const _LAYER3: Array[Projection] = [  # each the weights from four values to four units
	Projection(Vector4(-0.004911693, 0.008697289, 0.08685814, -0.13802813),
		Vector4(0.07007778, 0.034459684, 0.0823321, 0.02111774),
		Vector4(0.18977217, 0.089324914, 0.068043925, 0.099777035),
		Vector4(-0.10538287, -0.0266666, 0.04042087, 0.060551323)),
	Projection(Vector4(-0.022742232, 0.0024406055, 0.29267207, 0.20425075),
		Vector4(0.055105165, -0.0061466857, -0.028767323, 0.03990618),
		Vector4(0.10971347, 0.11890834, 0.23500998, 0.22098768),
		Vector4(-0.02974447, 0.036989123, 0.34961888, 0.025437988)),
	Projection(Vector4(0.13212399, 0.021674244, 0.08464681, 0.026816647),
		Vector4(-0.22152096, -0.04501887, -0.05784935, -0.10660395),
		Vector4(-0.06573927, -0.020897407, -0.07871947, -0.1050259),
		Vector4(0.09659304, -0.01623305, 0.062429197, -0.12406678)),
	Projection(Vector4(0.029391253, 0.08413489, -0.014162999, 0.13054137),
		Vector4(0.0029575967, 0.035401676, 0.12178394, 0.085939236),
		Vector4(0.076314025, -0.06440715, 0.40116492, 0.07652941),
		Vector4(0.02854055, 0.026022049, 0.008577587, 0.16842955)),
]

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
var _sums := PackedFloat64Array()  # of the last layer
var _keys := PackedFloat64Array()  # of each item, for a pick
var _admitted: Array[bool] = []  # a pick may take it
var _picked := PackedInt32Array()  # each pick's item, or else its list's max
var _has_nan := false
var _gave_up := false  # only an `always` rule has a say


func _init() -> void:
	scores.resize(OUTPUT_COUNT)
	forbidden.resize(OUTPUT_COUNT)
	_values.resize(38)
	_logits.resize(20)
	_sums.resize(11)
	_keys.resize(128)
	_admitted.resize(17)
	_picked.resize(1)




## Puts the list creeps into the inputs: its length, and up to 16 items.
## [br]An item is a dictionary or an object with its fields, or an array of them in order.
static func set_creeps(inputs: PackedFloat32Array, items: Array) -> void:
	inputs.resize(INPUT_COUNT)
	inputs[0] = items.size()
	for i in mini(items.size(), 16):
		inputs[1 + i * 3] = _field(items[i], 0, "way")
		inputs[2 + i * 3] = _field(items[i], 1, "speed")
		inputs[3 + i * 3] = _field(items[i], 2, "hp")


static func _field(item: Variant, place: int, key: String, values: Array = []) -> float:
	var x: Variant = item
	if item is Array:
		x = item[place]
	elif item is Dictionary or item is Object:
		x = item.get(key)
	if x == null:
		push_error("An item has no %s." % key)
		return NAN
	return float(values.find(x)) if x is String else float(x)
## Fills [param results].
func decide(
	inputs: PackedFloat32Array,
	results: PackedFloat32Array,
) -> void:
	assert(inputs.size() == INPUT_COUNT, "Give one value for each of INPUT_NAMES.")
	if results.size() < RESULT_COUNT:
		results.resize(RESULT_COUNT)
	_decide_all(_WEIGHTS, inputs, results)


## The same, for code that also runs brains with memory. This one has none.
func step(
	_memory: PackedFloat32Array,
	inputs: PackedFloat32Array,
	results: PackedFloat32Array,
) -> void:
	decide(inputs, results)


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
		[14.0, 447.0, 69.4, 2.07, 302.0, 68.3, 6.27, 179.0, 73.4, 4.67, 536.0, 75.3, 2.25, 446.0,
		 83.3, 2.0, 537.0, 109.0, 6.48, 532.0, 61.7, 5.84, 530.0, 87.9, 3.78, 59.4, 70.4, 4.89,
		 539.0, 108.0, 3.82, 511.0, 58.2, 6.44, 324.0, 41.0, 5.76, 235.0, 97.7, 5.35, 0.675, 74.5,
		 6.94, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.92781, 0.0, 0.0, 0.03417, 0.03802, 0.0, 0.0,
		 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
		[16.0, 474.0, 71.4, 0.644, 189.0, 75.6, 7.46, 64.3, 78.6, 5.65, 323.0, 97.0, 4.32, 569.0,
		 82.2, 4.7, 263.0, 81.7, 3.08, 340.0, 60.3, 1.52, 110.0, 82.9, 5.25, 281.0, 46.3, 6.06,
		 517.0, 105.0, 6.74, 530.0, 105.0, 4.32, 231.0, 89.4, 2.21, 479.0, 99.5, 7.16, 348.0,
		 106.0, 4.64, 266.0, 86.2, 7.97, 541.0, 95.5, 0.659, 15.0, 0.01072, 0.0, 0.0, 0.0, 0.0,
		 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.98927, 0.0],
		[10.0, 287.0, 84.1, 6.76, 143.0, 91.2, 0.937, 130.0, 95.6, 2.66, 481.0, 47.0, 1.17, 412.0,
		 43.2, 4.59, 537.0, 77.4, 5.44, 15.8, 84.4, 4.85, 340.0, 67.4, 2.96, 579.0, 42.5, 0.173,
		 567.0, 52.9, 0.991, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0,
		 0.0, 0.0, 0.0, 0.0, 8.0, 0.0, 0.132, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.868, 0.0, 0.0, 0.0,
		 0.0, 0.0, 0.0, 0.0, 0.0],
		[14.0, 542.0, 51.9, 5.38, 570.0, 44.1, 5.41, 499.0, 64.0, 2.01, 352.0, 71.0, 1.4, 278.0,
		 68.7, 4.55, 300.0, 61.8, 2.86, 494.0, 57.6, 4.48, 7.34, 91.9, 2.69, 27.0, 59.7, 1.92,
		 562.0, 64.7, 2.3, 212.0, 106.0, 5.07, 366.0, 90.1, 3.1, 245.0, 85.6, 0.0122, 113.0, 63.4,
		 1.92, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 12.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0,
		 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0],
		[5.0, 283.0, 89.0, 3.41, 178.0, 91.4, 7.16, 543.0, 83.9, 3.0, 575.0, 84.7, 0.527, 50.0,
		 92.5, 0.489, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0,
		 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0,
		 4.0, 0.0, 0.0, 0.0, 1e-05, 0.99999, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0,
		 0.0],
		[2.0, 239.0, 87.6, 7.02, 292.0, 104.0, 2.58, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0,
		 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0,
		 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0,
		 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
	]
	var results: PackedFloat32Array = []
	results.resize(RESULT_COUNT)
	for inputs in cases:
		if not _passes(_WEIGHTS, inputs, results):
			return false
	return true


static func _items_to_read(length: float, most: int) -> int:
	var count := int(minf(maxf(length, 0.0), 128.0))
	return count if count < most else most


# 3 values to 16 relu units.
func _layer1() -> void:
	var v := _values  # A local is read faster, and this is the same array.
	var sums0 := Vector4(-0.27730367, -0.17194079, -0.26322713, 0.17001508)
	var sums1 := Vector4(-0.010603885, -0.35671303, -0.6218779, 0.59865636)
	var sums2 := Vector4(-0.33987233, -0.35784346, 0.30824685, 0.4283351)
	var sums3 := Vector4(-0.5908437, 0.9585298, -0.021275334, -0.13537681)
	var x := Vector4(v[0], v[1], v[2], v[3])
	sums0 += _LAYER1[0] * x
	sums1 += _LAYER1[1] * x
	sums2 += _LAYER1[2] * x
	sums3 += _LAYER1[3] * x
	v[11] = sums0.x if sums0.x > 0.0 else 0.0
	v[12] = sums0.y if sums0.y > 0.0 else 0.0
	v[13] = sums0.z if sums0.z > 0.0 else 0.0
	v[14] = sums0.w if sums0.w > 0.0 else 0.0
	v[15] = sums1.x if sums1.x > 0.0 else 0.0
	v[16] = sums1.y if sums1.y > 0.0 else 0.0
	v[17] = sums1.z if sums1.z > 0.0 else 0.0
	v[18] = sums1.w if sums1.w > 0.0 else 0.0
	v[19] = sums2.x if sums2.x > 0.0 else 0.0
	v[20] = sums2.y if sums2.y > 0.0 else 0.0
	v[21] = sums2.z if sums2.z > 0.0 else 0.0
	v[22] = sums2.w if sums2.w > 0.0 else 0.0
	v[23] = sums3.x if sums3.x > 0.0 else 0.0
	v[24] = sums3.y if sums3.y > 0.0 else 0.0
	v[25] = sums3.z if sums3.z > 0.0 else 0.0
	v[26] = sums3.w if sums3.w > 0.0 else 0.0


# 16 values to 8 relu units.
func _layer2() -> void:
	var v := _values  # A local is read faster, and this is the same array.
	var sums0 := Vector4(1.8217583, 1.486124, 1.7010441, 1.7324198)
	var sums1 := Vector4(1.5613142, 1.5944548, 2.083697, 1.7160048)
	var x := Vector4(v[11], v[12], v[13], v[14])
	sums0 += _LAYER2[0] * x
	sums1 += _LAYER2[1] * x
	x = Vector4(v[15], v[16], v[17], v[18])
	sums0 += _LAYER2[2] * x
	sums1 += _LAYER2[3] * x
	x = Vector4(v[19], v[20], v[21], v[22])
	sums0 += _LAYER2[4] * x
	sums1 += _LAYER2[5] * x
	x = Vector4(v[23], v[24], v[25], v[26])
	sums0 += _LAYER2[6] * x
	sums1 += _LAYER2[7] * x
	v[27] = sums0.x if sums0.x > 0.0 else 0.0
	v[28] = sums0.y if sums0.y > 0.0 else 0.0
	v[29] = sums0.z if sums0.z > 0.0 else 0.0
	v[30] = sums0.w if sums0.w > 0.0 else 0.0
	v[31] = sums1.x if sums1.x > 0.0 else 0.0
	v[32] = sums1.y if sums1.y > 0.0 else 0.0
	v[33] = sums1.z if sums1.z > 0.0 else 0.0
	v[34] = sums1.w if sums1.w > 0.0 else 0.0


# Of creeps.
func _read_items1(w: PackedFloat32Array, inputs: PackedFloat32Array) -> void:
	var count := _items_to_read(inputs[INPUT_CREEPS], 16)
	for u in 8:
		_values[u + 3] = 0.0
	for item in count:
		for i in range(1, 4):
			var x := inputs[i + item * 3]
			var low := w[_AT_INPUT_MIN + i]
			var high := w[_AT_INPUT_MAX + i]
			var held := x
			if not (x >= low and x <= high):
				held = minf(maxf(x, low), high)
				in_range = false
				if is_nan(x):
					_has_nan = true
			var first := _FIRST_FEATURES[i]
			if _SEEN[i] > 0:
				_values[first] = (held - w[_AT_INPUT_OFFSET + i]) * w[_AT_INPUT_FACTOR + i]
		_layer1()
		_layer2()
		for u in 4:
			var own := _values[u + 27]
			var most := _values[u + 3]
			_values[u + 3] = own if own > most else most
		for u in range(4, 8):
			_values[u + 3] += _values[u + 27]
		for u in 8:
			_keys[item * 8 + u] = _values[u + 27]


# Raw inputs to the net's features.
func _encode(w: PackedFloat32Array, inputs: PackedFloat32Array) -> void:
	in_range = true
	_has_nan = false
	for i in 1:
		var x := inputs[i]
		var low := w[_AT_INPUT_MIN + i]
		var high := w[_AT_INPUT_MAX + i]
		var held := x
		if not (x >= low and x <= high):
			held = minf(maxf(x, low), high)
			in_range = false
			if is_nan(x):
				_has_nan = true
		var first := _FIRST_FEATURES[i]
		if _SEEN[i] > 0:
			_values[first] = (held - w[_AT_INPUT_OFFSET + i]) * w[_AT_INPUT_FACTOR + i]
	_read_items1(w, inputs)
	_gave_up = _has_nan


# 8 values to 8 sums.
func _layer3() -> void:
	var v := _values  # A local is read faster, and this is the same array.
	var sums0 := Vector4(0.058468264, 0.023585094, -0.006899323, 0.07836348)
	var sums1 := Vector4(0.08682409, 0.037590157, 0.5910258, 0.15500134)
	var x := Vector4(v[3], v[4], v[5], v[6])
	sums0 += _LAYER3[0] * x
	sums1 += _LAYER3[1] * x
	x = Vector4(v[7], v[8], v[9], v[10])
	sums0 += _LAYER3[2] * x
	sums1 += _LAYER3[3] * x
	_sums[0] = sums0.x
	_sums[1] = sums0.y
	_sums[2] = sums0.z
	_sums[3] = sums0.w
	_sums[4] = sums1.x
	_sums[5] = sums1.y
	_sums[6] = sums1.z
	_sums[7] = sums1.w


func _forward() -> void:
	_layer3()


# Of target.
func _pick1(inputs: PackedFloat32Array, results: PackedFloat32Array) -> void:
	var count := _items_to_read(inputs[INPUT_CREEPS], 16)
	var best := count # The count stands for no item.
	var top := 0.0
	for item in count:
		_admitted[item] = true
		var logit := 0.0
		for u in 8:
			logit += _sums[u] * _keys[item * 8 + u]
		_logits[item] = logit
		var leads := _admitted[item] and (best == count or logit > top)
		if leads:
			best = item
			top = logit
	_picked[0] = best if best < count else 16
	results[0] = -1.0 if (_gave_up or best == count) else float(best)


# From the table's word and the last layer's sums to all results.
func _settle(inputs: PackedFloat32Array, results: PackedFloat32Array) -> void:
	fell_back = _gave_up
	_pick1(inputs, results)


# Of target.
func _report_pick1(inputs: PackedFloat32Array) -> void:
	var best := _picked[0]
	for item in 17:
		forbidden[item] = item != best
		scores[item] = 1.0 if item == best and not _has_nan else 0.0
	if best < 16:
		var count := _items_to_read(inputs[INPUT_CREEPS], 16)
		var total := 0.0
		for item in count:
			forbidden[item] = not _admitted[item]
			if _admitted[item] and not _has_nan:
				var gap := _logits[best] - _logits[item]
				scores[item] = exp(-gap)
				total += scores[item]
		if total > 0.0:
			for item in count:
				scores[item] = scores[item] / total


func _decide_all(
	w: PackedFloat32Array,
	inputs: PackedFloat32Array,
	results: PackedFloat32Array,
) -> void:
	_encode(w, inputs)
	_forward()
	_settle(inputs, results)
	_report_pick1(inputs)
	in_range = in_range and not _has_nan


static func _meets(got: float, wanted: float) -> bool:
	var room := 0.001 * (1.0 - wanted) if wanted < 0.0 else 0.001 * (1.0 + wanted)
	return got >= wanted - room and got <= wanted + room


# Whether a case of the self-test holds. After its inputs come its result and its scores.
func _passes(
	w: PackedFloat32Array,
	inputs: PackedFloat32Array,
	results: PackedFloat32Array,
) -> bool:
	_decide_all(w, inputs, results)
	var met := true
	for k in RESULT_COUNT:
		var got := results[k]
		if not _meets(got, inputs[INPUT_COUNT + k]):
			met = false
	for k in OUTPUT_COUNT:
		if not _meets(scores[k], inputs[INPUT_COUNT + k + 1]):
			met = false
	return met
