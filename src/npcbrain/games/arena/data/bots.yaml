# Tuned by `npcbrain arena tune`. All three bots share the doctrine.
doctrine:
  personality: 0.5
  daring: 0.429
  go_home_below: 0.473
  rethink_after_loss: 0.226
  join_distance: 26.8
  defend_distance: 24.3
  race_margin: 1.46
  hunt_distance: 18.2
  group_after: 158.0
  group_ratio: 0.688
  camp_interval: 60.0
  lanes:
  - 0
  - 0
  - 1
  - 2
  - 2
script:
  health_per_attack: 29.2
  ranged_health_per_attack: 14.1
  balance: 1.79
  explore_ratio: 0.217
  join_ratio: 0.263
  creep_worth: 0.0458
  height_worth: 0.0561
  unseen_worth: 0.0281
  attack_ratio: 0.509
  lure_ratio: 0.941
  dive_ratio: 0.917
  flee_seconds: 3.51
  flee_health: 0.359
  chase_gap: 3.36
  chase_ratio: 0.908
  finish_seconds: 4.33
  cover_seconds: 2.85
  guard_seconds: 5.7
  support_seconds: 5.04
  flank_helpers: 4.82
  ambush_gap: 13.3
