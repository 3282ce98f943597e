# A task: what the character perceives, what it can do, and the examples that teach it.
# Train it with: npcbrain train THIS_FILE
version: 1
name: moves
data: "moves.csv"  # from this file's folder

# The game passes the inputs in this order. Types: bool, int, float, category.
# Widen min and max to all that can happen in the game: other values are clamped.
# Delete a line to leave that column out.
inputs:
  health: {type: int, min: 1, max: 10}
  distance: {type: int, min: 0, max: 15}
  has_bow: {type: bool}
  enemy: {type: category, values: [troll, wolf]}

target: action  # the column that names the action
# A rule says when one is possible at all: {requires: health > 0}
actions:
  attack: {}
  flee: {}
  patrol: {}
  shoot: {}
fallback: flee  # taken when nothing else can be; it has no `requires`

# valid_when: health > 0               # the audit skips other states
# out_of_range: fallback               # in place of clamping
# weight: importance                   # a column that says how much each row counts
# split: time                          # hold rows out by: rows, time, files or none
# balance: none                        # do not give rare actions more weight
# settings: {model: competitive}       # as on the command line
