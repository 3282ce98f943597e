# The half of the map that side 0 owns, and the river. The other half is its mirror image across
# the river, which runs from (0, size) to (size, 0). What lies on the river is not mirrored.
size: 80
sides: [west, east]
home: [4, 4]
base: [10, 10]
ground_height: 1

# A path runs from the base to the river. Towers are listed from the base outwards.
lanes:
  top: {path: [[9, 16], [9, 64], [12.5, 67.5]], towers: [[9, 27], [9, 50]]}
  middle: {path: [[14, 14], [40, 40]], towers: [[21, 21], [31, 31]]}
  bottom: {path: [[16, 9], [64, 9], [67.5, 12.5]], towers: [[27, 9], [50, 9]]}

# Where regions overlap, the later one shapes the ground. A forest hides whoever is in it, and a
# camp holds a beast. Importance runs from 0 to 9.
regions:
  top ford: {kind: river, place: [12.5, 67.5], radius: 5, height: 0, importance: 4}
  bottom ford: {kind: river, place: [67.5, 12.5], radius: 5, height: 0, importance: 4}
  upper river: {kind: river, place: [22, 58], radius: 5, height: 0, importance: 2}
  upper pool: {kind: river, place: [31, 49], radius: 6, height: 0, importance: 2}
  middle ford: {kind: river, place: [40, 40], radius: 6, height: 0, importance: 5}
  lower pool: {kind: river, place: [49, 31], radius: 6, height: 0, importance: 2}
  lower river: {kind: river, place: [58, 22], radius: 5, height: 0, importance: 2}
  base: {kind: base, place: [7, 7], radius: 15, height: 2, importance: 9}
  top gate: {kind: lane, place: [9, 27], radius: 6, height: 2, importance: 7}
  middle gate: {kind: lane, place: [21, 21], radius: 5, height: 2, importance: 8}
  bottom gate: {kind: lane, place: [27, 9], radius: 6, height: 2, importance: 7}
  top road: {kind: lane, place: [9, 48], radius: 8, height: 1, importance: 5}
  middle road: {kind: lane, place: [31, 31], radius: 6, height: 1, importance: 6}
  bottom road: {kind: lane, place: [48, 9], radius: 8, height: 1, importance: 5}
  top hill: {kind: hill, place: [22, 47], radius: 4, height: 2, importance: 2}
  bottom hill: {kind: hill, place: [47, 22], radius: 4, height: 2, importance: 2}
  top wood: {kind: forest, place: [15, 58], radius: 3.5, height: 1, importance: 1}
  top hedge: {kind: forest, place: [3, 62], radius: 3.5, height: 1, importance: 1}
  top grove: {kind: forest, place: [15, 39], radius: 4, height: 1, importance: 1}
  upper thicket: {kind: forest, place: [30, 40], radius: 4, height: 1, importance: 1}
  lower thicket: {kind: forest, place: [40, 30], radius: 4, height: 1, importance: 1}
  upper copse: {kind: forest, place: [20, 29], radius: 3, height: 1, importance: 1}
  lower copse: {kind: forest, place: [29, 20], radius: 3, height: 1, importance: 1}
  bottom grove: {kind: forest, place: [39, 15], radius: 4, height: 1, importance: 1}
  bottom hedge: {kind: forest, place: [62, 3], radius: 3.5, height: 1, importance: 1}
  bottom wood: {kind: forest, place: [58, 15], radius: 3.5, height: 1, importance: 1}
  upper den: {kind: camp, place: [22, 37], radius: 3, height: 1, importance: 3}
  lower den: {kind: camp, place: [37, 22], radius: 3, height: 1, importance: 3}
  upper lair: {kind: camp, place: [27, 53], radius: 3, height: 0, importance: 4}
  lower lair: {kind: camp, place: [53, 27], radius: 3, height: 0, importance: 4}
