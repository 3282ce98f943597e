# Retrains the examples' NPC on a recording. A bare table would lose the rules, the ranges, the
# order of the actions, and any action that was never shown.
name: npc_decision
target: action
inputs:
  health: {type: int, min: 0, max: 2}
  knife: {type: bool}
  gun: {type: bool}
  ammo: {type: int, min: 0, max: 2}
actions:
  shoot: {requires: gun and ammo > 0}
  knife_attack: {requires: knife}
  reload: {requires: gun and ammo == 0}
  flee: {}
fallback: flee
valid_when: health > 0
settings:
  model: bpn
