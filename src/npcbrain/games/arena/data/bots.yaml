# Tuned by `npcbrain arena tune`. All three bots share the doctrine.
doctrine:
  personality: 0.5
  daring: 0.68
  go_home_below: 0.464
  rethink_after_loss: 0.227
  join_distance: 32.7
  defend_distance: 30.7
  race_margin: 1.93
  hunt_distance: 12.9
  stalk_distance: 10.4
  group_after: 164.0
  group_ratio: 0.711
  camp_interval: 60.0
  lanes:
  - 0
  - 0
  - 1
  - 2
  - 2
script:
  health_per_attack: 29.5
  ranged_health_per_attack: 12.1
  balance: 2.06
  explore_ratio: 0.23
  join_ratio: 0.215
  creep_worth: 0.0389
  height_worth: 0.071
  unseen_worth: 0.0255
  attack_ratio: 0.59
  lure_ratio: 0.774
  lure_distance: 5.5
  dive_ratio: 1.37
  flee_seconds: 3.58
  flee_health: 0.32
  chase_gap: 2.03
  chase_ratio: 1.3
  finish_seconds: 3.09
  cover_seconds: 2.86
  guard_seconds: 5.01
  support_seconds: 4.12
  flank_helpers: 2.26
  ambush_gap: 11.4
  unseen_distance: 18.8
