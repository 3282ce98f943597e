# Where should a hero go? The choice is that of the net which the outcomes of
# whole games have shaped. bot/outlook.py says what each input means.
# The table is simulator-labelled.
name: errand_choice
data: errand_choice.csv
inputs:
  top_distance: {type: float}
  top_own: {type: float}
  top_current: {type: float}
  top_siege: {type: float}
  top_enemies: {type: float}
  top_outmatched: {type: float}
  top_allies: {type: float}
  top_late_allies: {type: float}
  top_creeps: {type: float}
  top_their_health: {type: float}
  top_our_health: {type: float}
  top_depth: {type: float}
  top_height: {type: float}
  middle_distance: {type: float}
  middle_own: {type: float}
  middle_current: {type: float}
  middle_siege: {type: float}
  middle_enemies: {type: float}
  middle_outmatched: {type: float}
  middle_allies: {type: float}
  middle_late_allies: {type: float}
  middle_creeps: {type: float}
  middle_their_health: {type: float}
  middle_our_health: {type: float}
  middle_depth: {type: float}
  middle_height: {type: float}
  bottom_distance: {type: float}
  bottom_own: {type: float}
  bottom_current: {type: float}
  bottom_siege: {type: float}
  bottom_enemies: {type: float}
  bottom_outmatched: {type: float}
  bottom_allies: {type: float}
  bottom_late_allies: {type: float}
  bottom_creeps: {type: float}
  bottom_their_health: {type: float}
  bottom_our_health: {type: float}
  bottom_depth: {type: float}
  bottom_height: {type: float}
  health: {type: float}
  minutes: {type: float}
  lead: {type: float}
  alive_lead: {type: float}
  race: {type: float}
  depth: {type: float}
  safety: {type: float}
  advantage: {type: float}
  outmatched: {type: float}
  danger: {type: float}
  enemy_distance: {type: float}
  enemy_health: {type: float}
  speed_advantage: {type: float}
  escaped: {type: float}
  caught: {type: float}
  fight: {type: float}
  in_fight: {type: float}
  fight_distance: {type: float}
  fight_begun: {type: float}
  threat: {type: float}
  threat_distance: {type: float}
  threat_importance: {type: float}
  threat_shortfall: {type: float}
  threat_health: {type: float}
  threat_outmatched: {type: float}
  defenders: {type: float}
  defending: {type: float}
  prey: {type: float}
  prey_distance: {type: float}
  prey_advantage: {type: float}
  camp: {type: float}
  camp_distance: {type: float}
target: choice
weight: weight
ignore: []
actions:
  push_top: {}
  push_middle: {}
  push_bottom: {}
  defend: {requires: threat > 0}
  fight: {requires: fight > 0}
  hunt: {requires: prey > 0}
  farm: {requires: camp > 0}
  heal: {}
  evade: {}
balance: none
split: rows
settings: {model: competitive}
