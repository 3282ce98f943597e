version: 1
name: guard
data: ["*.txt"]
header: false
columns: [frame, distance, foe, armed, importance, did]
ignore: [frame]
weight: importance
inputs:
  distance: {type: float, min: 0, max: 30, scale: auto}
  foe: {type: category, values: [orc, elf]}
  armed: {type: bool}
target: did
actions:
  attack: {requires: armed and not (foe == elf or distance * 2 - 1 > 20)}
  flee: {}
  wait: {}
fallback: wait
out_of_range: fallback
balance: none
split: none
valid_when: distance >= 0.5
expectations:
  - {when: foe == elf, then: [wait, flee], never: attack}
settings: {model: competitive, model.units_per_action: 2}
