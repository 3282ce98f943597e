# A task: what the character perceives, what it can do, and the examples that teach it.
# Train it with: npcbrain train THIS_FILE
version: 2
name: clone
data: play.csv  # from this file's folder

# The game passes the inputs in this order. Types: bool, int, float, category.
# Widen min and max to all that can happen in the game: other values are clamped.
# Delete a line to leave that column out.
inputs:
  x: {type: float}
  foe: {type: category, optional: true}
episode: match
lag: 2
derived:
  moved: change(x)
  before: 'prev(x, 2)'
  met: last(foe)
  high: held(x > 0.5)
  half: x / 2

# A rule says when one is possible at all: {requires: x > 0}
groups:
  move:
    actions:
      left: {}
      right: {}
    fallback: right
  weapon:
    actions:
      bow: {}
      none: {}
    fallback: bow
buttons:
  fire: {requires: present(foe)}
# Continuous controls. `rest` is taken when the brain cannot decide.
axes:
  turn: {}

# always: [{when: x < 1, then: ACTION}] # decides ahead of the net
# valid_when: x > 0                    # the audit skips other states
# out_of_range: fallback               # in place of clamping
# weight: importance                   # a column that says how much each row counts
# split: time                          # hold rows out by: rows, time, files or none
# balance: none                        # do not give rare actions more weight
settings: {model.hidden: ['6'], train: {l1: '0', weight_decay: '0.0001'}} # as on the command line
