# A monster of 12 rows with no memory, for timing.
data: grunt.csv
inputs:
  hp: {type: int, min: 0, max: 100}
  distance: {type: float, min: 0, max: 40}
  ammo: {type: int, min: 0, max: 6}
  sees: {type: bool}
  hurt: {type: bool}
  allies: {type: int, min: 0, max: 4}
fallback: patrol
