# Where `arena train --fresh` starts: logits per unit of each input, as rules of thumb.
# Training changes only the weights that are listed. Each one more adds noise to all the others.
errand_choice:
  # The three lanes share these, each with its own inputs.
  push: {distance: -0.12, own: 4, current: 2, siege: 1, enemies: -0.8, allies: 0, late_allies: 2.5,
    their_health: -4, our_health: 2, depth: -2, height: 0}
  defend: {bias: 0, threat_distance: -0.15, threat_importance: 0.5, threat_shortfall: 2,
    threat_health: -5, defending: 2, race: -10, lead: 0, minutes: 0, health: 0, alive_lead: 0,
    in_fight: 0, outmatched: 0}
  fight: {bias: 6, in_fight: 4, fight_distance: -0.1, fight_advantage: 3, advantage: 0, danger: 10,
    enemy_distance: -0.1, enemy_health: 0, speed_advantage: 1, escaped: -1, caught: 0, health: 0,
    depth: -1, minutes: 0, lead: 0, alive_lead: 0, race: 0, safety: 0}
  hunt: {bias: 1, prey_distance: -0.25, prey_advantage: 2, escaped: -3, speed_advantage: 0, health: 0,
    depth: 0, in_fight: 0, enemy_distance: 0, minutes: 0, safety: 0}
  farm: {bias: 1, camp_distance: -0.15, minutes: -0.1, health: 0, enemy_distance: 0, threat: 0,
    safety: 0}
  heal: {bias: 16, health: -28, danger: -18, minutes: 0, alive_lead: 0, race: 0, depth: 0,
    enemy_distance: 0, in_fight: 0, threat: 0, safety: 0}
  evade: {bias: -1, outmatched: 16, advantage: -3, danger: -5, enemy_distance: -0.3, health: 0,
    depth: 2, safety: -0.5, in_fight: 0, caught: 0, speed_advantage: 0, enemy_health: 0, minutes: 0}
# Attack has no weights: the others are measured against it.
tactic_choice:
  flank: {bias: 1, helpers: 1, target_gap: -0.1, reach: -0.6, time_to_kill: 0, enemy_distance: 0,
    enemy_tower: -1, height: 0, time_to_fall: 0, close_advantage: 0, last_completion: 0}
  lure: {bias: 0, own_tower: 0, refuge_distance: 0, height: -0.5, reach_advantage: 0, allies: 0.3,
    close_advantage: -1, advantage: 0, enemy_distance: -0.1, enemy_tower: 1, time_to_fall: -0.3,
    ward_time_to_fall: 0.1, ward_distance: -0.05, health: 0, enemies: 0}
  ambush: {bias: -2, enemy_distance: 0.15, forest_distance: -0.2, height: 1, helpers: 0,
    time_to_kill: 0, speed_advantage: 0, advantage: 0, creep_advantage: 0, time_to_fall: 0, reach: 0}
  support: {bias: 0.5, reach: 0, helpers: 0, ward_time_to_fall: -0.1, ward_distance: 0, target_gap: 0, enemies: 0,
    time_to_kill: 0, time_to_fall: 0, advantage: 0}
  retreat: {bias: 3, health: -6, advantage: -2.5, close_advantage: -0.5, time_to_fall: -0.1,
    time_to_kill: 0.2, tower_fire: 1, enemy_tower: 0, own_tower: 0, speed_advantage: 0,
    enemy_distance: 0, refuge_distance: 0, height: 0, depth: 0, unseen: 0, creep_advantage: 0,
    duel_advantage: 0, extent: 0, target_health: 0}
  cover: {bias: -0.5, ward_time_to_fall: -0.2, ward_distance: -0.2, time_to_fall: 0.1, health: 2,
    reach: 0, advantage: 0, time_to_kill: 0, target_gap: 0, allies: 0}
