# Tuned by `npcbrain arena tune`. All three bots share the doctrine.
doctrine:
  personality: 0.5
  daring: 0.57
  go_home_below: 0.447
  rethink_after_loss: 0.203
  join_distance: 28.7
  defend_distance: 31.4
  race_margin: 1.96
  hunt_distance: 15.1
  stalk_distance: 11.0
  group_after: 144.0
  group_ratio: 0.72
  camp_interval: 60.0
  lanes:
  - 0
  - 0
  - 1
  - 2
  - 2
script:
  health_per_attack: 28.2
  ranged_health_per_attack: 10.8
  balance: 1.99
  explore_ratio: 0.301
  join_ratio: 0.23
  creep_worth: 0.0501
  height_worth: 0.0686
  unseen_worth: 0.0261
  attack_ratio: 0.52
  lure_ratio: 0.879
  dive_ratio: 1.08
  flee_seconds: 3.96
  flee_health: 0.346
  chase_gap: 2.65
  chase_ratio: 1.1
  finish_seconds: 3.66
  cover_seconds: 3.3
  guard_seconds: 4.73
  support_seconds: 3.65
  flank_helpers: 1.75
  ambush_gap: 12.2
  unseen_distance: 17.7
