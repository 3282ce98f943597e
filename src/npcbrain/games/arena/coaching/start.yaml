# Where `arena train --fresh` starts: logits per unit of each input, as rules of thumb.
# Training changes only the weights that are listed. Each one more adds noise to all the others.
errand_choice:
  # The three lanes share these, each with its own inputs.
  push: {distance: -0.15, own: 2, current: 3, siege: 1.5, enemies: -0.5, outmatched: -2, allies: -0.5,
    late_allies: 2.5, creeps: 0.1, their_health: -5, our_health: 2, depth: 2, height: 0}
  defend: {bias: 0, threat_distance: -0.2, threat_importance: 0.5, threat_shortfall: 1.5,
    threat_health: -4, threat_outmatched: -1, defenders: 0.5, defending: 2, race: -5, lead: 0, minutes: 0.1,
    health: 2, alive_lead: 0, in_fight: -2, outmatched: 0}
  # The odds of a fight are left to the battle neuron.
  fight: {bias: 14, in_fight: 0, fight_begun: 2, fight_distance: -0.1, danger: 15, enemy_distance: -0.4,
    enemy_health: -7, speed_advantage: 1, escaped: -2, caught: 0, health: 3, depth: -1, minutes: 0.1,
    lead: 0, alive_lead: 0.5, race: 0, safety: 0, threat_importance: 0.1}
  hunt: {bias: 1, prey_distance: -0.25, prey_advantage: 3, escaped: -2, speed_advantage: 0, health: 2,
    depth: -4, in_fight: 0, enemy_distance: 0, minutes: 0.3, safety: 0, threat_importance: -0.1}
  farm: {bias: -3, camp_distance: -0.15, minutes: 0.1, health: 0, enemy_distance: 0.2, threat: -1,
    safety: 0}
  heal: {bias: 20, health: -35, danger: -5, minutes: 0.2, alive_lead: 0, race: 0, depth: 0,
    enemy_distance: -0.3, in_fight: 0, threat: -2, safety: 0}
  evade: {bias: -6, outmatched: 22, advantage: -4, danger: -10, enemy_distance: -0.2, health: 0,
    depth: 4, safety: -0.3, in_fight: 0, caught: -2, speed_advantage: 0, enemy_health: 3, minutes: 0.3}
# Attack has no weights: the others are measured against it.
tactic_choice:
  flank: {bias: 1, helpers: 0, target_gap: 0, reach: 0, time_to_kill: 0.1, enemies: 0,
    enemy_tower: -1, height: 0, time_to_fall: 0, advantage: 0}
  lure: {bias: 6, own_tower: -1, refuge_distance: -0.1, height: -0.7, reach_advantage: 0.3, allies: -1.5,
    close_advantage: -2, advantage: -1.5, enemy_distance: -0.55, enemy_tower: 0, time_to_fall: 0,
    ward_time_to_fall: 0, ward_distance: -0.1, health: -3, enemies: 0.5, helpers: 0, reach: 0,
    target_gap: 0, time_to_kill: 0}
  ambush: {bias: -3, enemy_distance: 0.3, forest_distance: -0.2, height: 1, helpers: -0.5, allies: 0,
    time_to_kill: 0.1, speed_advantage: 0, advantage: -1, creep_advantage: 0, time_to_fall: 0, reach: 0,
    enemy_tower: 0}
  support: {bias: 0.5, reach: 0, helpers: 0, ward_time_to_fall: -0.1, ward_distance: 0, target_gap: 0.2,
    enemies: 0, time_to_kill: 0, time_to_fall: -0.05, advantage: -0.5}
  retreat: {bias: -1, health: -6, advantage: -4, close_advantage: -3, time_to_fall: -0.1,
    time_to_kill: 0.3, tower_fire: 1, enemy_tower: 0.5, own_tower: 0, speed_advantage: 1.5,
    enemy_distance: 0.1, refuge_distance: 0, height: -0.7, depth: 3, unseen: 0.3, creep_advantage: -0.2,
    duel_advantage: 0, extent: 0, target_health: 0, ward_time_to_fall: 0.03, helpers: -0.2}
  cover: {bias: 2, ward_time_to_fall: -0.4, ward_distance: -0.35, time_to_fall: 0.05, health: 1,
    reach: 0, advantage: -2, time_to_kill: 0.1, target_gap: 0.2, allies: -0.3,
    enemy_distance: -0.05, enemy_tower: 0, depth: 0}
# A skill or an item is the sum of its effects. These are for one unit of each, in percent of a
# hero's health or attack. Training scales each effect as a whole.
skill_choice:
  # Each rank adds more than the last, so a hero should keep to the skill that it has begun.
  health: {bias: 0.1}
  health_bonus: {bias: 100}
  armour: {bias: 4.2}
  regen: {bias: 0.9}
  lifesteal: {bias: 60}
  speed: {bias: 70}
  damage: {bias: 1.15}
  damage_bonus: {bias: 90}
  haste: {bias: 90}
  reach: {bias: 20}
  pierce: {bias: 45}
  splash: {bias: 60}
  chill: {bias: 55}
item_choice:
  # More of the same adds less.
  health: {bias: 0.18, plain_health: -0.00007}
  health_bonus: {bias: 110, health_bonus: -55}
  armour: {bias: 5.2, armour: -0.13}
  regen: {bias: 1, regen: -0.01}
  lifesteal: {bias: 65, lifesteal: -30}
  speed: {bias: 160, speed: -30}
  damage: {bias: 2, plain_damage: -0.009}
  damage_bonus: {bias: 110, damage_bonus: -55}
  haste: {bias: 110, haste: -55}
  reach: {bias: 20}
  pierce: {bias: 14, enemy_armour: 2.2}
  splash: {bias: 65, splash: -40}
  chill: {bias: 65, chill: -130}
