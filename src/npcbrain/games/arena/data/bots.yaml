# Tuned by `npcbrain arena tune`. All three bots share the doctrine.
doctrine:
  personality: 0.5
  daring: 0.343
  go_home_below: 0.559
  rethink_after_loss: 0.197
  join_distance: 32.7
  defend_distance: 34.2
  race_margin: 1.16
  hunt_distance: 15.3
  group_after: 170
  group_ratio: 0.7
  camp_interval: 60.0
  lanes:
  - 0
  - 0
  - 1
  - 2
  - 2
script:
  health_per_attack: 15.5
  balance: 1.35
  explore_ratio: 0.159
  join_ratio: 0.55
  creep_worth: 0.0429
  height_worth: 0.086
  unseen_worth: 0.0307
  attack_ratio: 0.95
  lure_ratio: 1.0
  dive_ratio: 0.928
  flee_seconds: 2.62
  flee_health: 0.31
  chase_gap: 5.28
  chase_ratio: 1.1
  finish_seconds: 5.7
  cover_seconds: 3.92
  guard_seconds: 4.7
  support_seconds: 5.42
  flank_helpers: 3.5
  ambush_gap: 6.52
