data: guard.csv
inputs:                       # all that the game passes, in this order
  time: {type: float}
  health: {type: int, min: 0, max: 100}
  ammo: {type: int, min: 0, max: 6}
  allies: {type: int, min: 0, max: 3}
  noise: {type: float, min: 0, max: 1}
  x: {type: float, min: 0, max: 32}
  y: {type: float, min: 0, max: 18}
  player_x: {type: float, min: 0, max: 32, optional: true}    # absent while unseen
  player_y: {type: float, min: 0, max: 18, optional: true}
  player_armed: {type: bool}
clock: time                   # so `since` and `smooth` run in seconds
derived:
  distance: hypot(player_x - x, player_y - y)
  lost_for: since(present(player_x))
  alarm: smooth(noise, 1)
actions:
  patrol: {}
  search: {}
  chase: {}
  stab: {}
  shoot: {requires: ammo > 0 and since(action == shoot) > 1}
  flee: {}
fallback: patrol
always:
  - {when: health < 25, then: flee}
expectations:
  - {when: absent(distance), never: [chase, stab, shoot]}
name: guard
