# A boss of 20 rows, three phases and 10 expectations, for timing.
data: warden.csv
inputs:
  dt: {type: float}
  hp: {type: int, min: 0, max: 100}
  distance: {type: float, min: 0, max: 40, optional: true}
  adds: {type: int, min: 0, max: 6}
  player_blocks: {type: bool}
  player_casts: {type: bool}
  behind: {type: bool}
  staggered: {type: bool}
clock: {delta: dt}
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
  chase: {}
  swipe: {}
  shoot: {cooldown: 1}
  tail: {cooldown: 3}
  grab: {cooldown: 8}
  slam: {lasts: 1.4, cooldown: 6, until: staggered, requires: not staggered}
  charge: {cooldown: 4}
  whirl: {lasts: 2, cooldown: 5}
  summon: {cooldown: 20}
  heal: {cooldown: 15}
  die: {}
fallback: wait
always:
  - {when: hp == 0, then: die}
expectations:
  - {when: hp == 0, then: die}
  - {when: hp > 0, never: die}
  - {when: staggered, never: slam}
  - {when: absent(distance), never: [chase, shoot, charge]}
  - {when: distance >= reach, never: [swipe, tail, grab]}
  - {when: phase == calm, never: summon}
  - {when: adds > 0, never: summon}
  - {when: hp == 100, never: heal}
  - {when: not behind, never: tail}
  - {when: distance > 20, never: charge}
