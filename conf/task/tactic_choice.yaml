# Which tactic fits a fight? From `arena train`, the choice is that of a net
# which the outcomes of games have shaped. From `arena label`, each gain_ column is what that
# tactic's own roll-out won, in gold, and the choice is the best once similar encounters are
# pooled, with a small head start for the tactic that was played.
# The table is simulator-labelled.
name: tactic_choice
data: tactic_choice.csv
inputs:
  height: {type: float}
  forest_distance: {type: float}
  refuge_distance: {type: float}
  own_tower: {type: bool}
  enemy_tower: {type: bool}
  depth: {type: float}
  extent: {type: float}
  advantage: {type: float}
  duel_advantage: {type: float}
  allies: {type: float}
  enemies: {type: float}
  unseen: {type: float}
  creep_advantage: {type: float}
  health: {type: float}
  time_to_fall: {type: float}
  enemy_distance: {type: float}
  target_health: {type: float}
  target_gap: {type: float}
  time_to_kill: {type: float}
  reach_advantage: {type: float}
  speed_advantage: {type: float}
  lone: {type: bool}
  helpers: {type: float}
  ward_time_to_fall: {type: float}
  ward_distance: {type: float}
  reach: {type: float}
  tower_fire: {type: bool}
  close_advantage: {type: float}
  last_completion: {type: float}
target: choice
weight: weight
ignore: [gain_attack, gain_flank, gain_lure, gain_ambush, gain_support, gain_retreat, gain_cover]
actions:
  attack: {}
  flank: {}
  lure: {}
  ambush: {requires: lone}
  support: {requires: allies > 0}
  retreat: {}
  cover: {requires: allies > 0}
balance: none
split: rows
settings: {model: competitive}
