# The NPC of the duel: 16 examples of what to do with a knife, a gun and up to two rounds.
name: npc_decision
data: npc_decision.csv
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
# What this task trains with, unless the command line says otherwise.
settings:
  model: bpn
