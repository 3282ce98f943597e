data: boss.csv
inputs:                       # all that the game passes, in this order
  dt: {type: float}
  hp: {type: int, min: 0, max: 100}
  distance: {type: float, min: 0, max: 40, optional: true}    # absent while the player hides
  player_blocks: {type: bool}
  staggered: {type: bool}
clock: {delta: dt}            # the frame's time, so all durations are in seconds
constants: {reach: 3}
derived:
  lost_for: since(present(distance))
states:
  phase:
    calm: {angry: hp <= 66}
    angry: {desperate: hp <= 33}
    desperate: {}
actions:
  wait: {}
  search: {}
  chase: {lasts: 0.5, until: distance < reach or absent(distance)}
  shoot: {lasts: 0.4, cooldown: 1}
  swipe: {lasts: 0.5}
  slam: {lasts: 1.4, cooldown: 6, until: staggered, requires: not staggered}
  charge: {lasts: 0.8, cooldown: 4}
  whirl: {lasts: 2, cooldown: 5}
  die: {}
fallback: wait
always:
  - {when: hp == 0, then: die}
expectations:
  - {when: staggered, never: slam}
