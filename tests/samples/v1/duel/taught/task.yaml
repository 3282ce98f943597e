name: npc_decision
data: table.csv
inputs:
  health:
    min: 0.0
    max: 2.0
    type: int
  knife:
    type: bool
  gun:
    type: bool
  ammo:
    min: 0.0
    max: 2.0
    type: int
actions:
  shoot:
    requires: gun and ammo > 0
  knife_attack:
    requires: knife
  reload:
    requires: gun and ammo == 0
  flee: {}
fallback: flee
valid_when: health > 0
settings:
  model: bpn
