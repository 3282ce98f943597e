# Tuned by `npcbrain arena tune`. All three bots share the doctrine.
doctrine:
  personality: 0.5
  daring: 0.478
  go_home_below: 0.546
  rethink_after_loss: 0.212
  join_distance: 35.8
  defend_distance: 32.8
  race_margin: 1.22
  hunt_distance: 17.7
  group_after: 155.0
  group_ratio: 0.89
  camp_interval: 60.0
  lanes:
  - 0
  - 0
  - 1
  - 2
  - 2
script:
  health_per_attack: 26.1
  ranged_health_per_attack: 14.0
  balance: 1.49
  explore_ratio: 0.182
  join_ratio: 0.321
  creep_worth: 0.0548
  height_worth: 0.0666
  unseen_worth: 0.0265
  attack_ratio: 0.55
  lure_ratio: 1.02
  dive_ratio: 0.73
  flee_seconds: 2.6
  flee_health: 0.263
  chase_gap: 4.4
  chase_ratio: 0.853
  finish_seconds: 4.96
  cover_seconds: 2.99
  guard_seconds: 4.29
  support_seconds: 4.18
  flank_helpers: 3.49
  ambush_gap: 9.51
