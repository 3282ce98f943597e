# A task: what the character perceives, what it can do, and the examples that teach it.
# Train it with: npcbrain train THIS_FILE
version: 2
name: guard
data: guard.csv  # from this file's folder

# The game passes the inputs in this order. Types: bool, int, float, category.
# Widen min and max to all that can happen in the game: other values are clamped.
# Delete a line to leave that column out.
inputs:
  time: {type: float}
  health: {type: int, min: 0, max: 100}
  ammo: {type: int, min: 0, max: 6}
  allies: {type: int, min: 0, max: 3}
  noise: {type: float, min: 0, max: 1}
  x: {type: float, min: 0, max: 32}
  y: {type: float, min: 0, max: 18}
  player_x: {type: float, optional: true, min: 0, max: 32}
  player_y: {type: float, optional: true, min: 0, max: 18}
  player_armed: {type: bool}
clock: time
derived:
  distance: 'hypot(player_x - x, player_y - y)'
  lost_for: since(present(player_x))
  alarm: 'smooth(noise, 1)'

target: action  # the column that names the action
# A rule says when one is possible at all: {requires: time > 0}
actions:
  patrol: {}
  search: {}
  chase: {}
  stab: {}
  shoot: {requires: ammo > 0 and since(action == shoot) > 1}
  flee: {}
fallback: patrol  # taken when nothing else can be; it has no `requires`

always: [{when: health < 25, then: [flee]}] # decides ahead of the net
# valid_when: time > 0                 # the audit skips other states
# out_of_range: fallback               # in place of clamping
# weight: importance                   # a column that says how much each row counts
# split: time                          # hold rows out by: rows, time, files or none
# balance: none                        # do not give rare actions more weight
# settings: {model: competitive}       # as on the command line
expectations: [{when: absent(distance), never: [chase, stab, shoot]}]
