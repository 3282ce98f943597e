# Which item should a hero buy? `budget` is the price of the dearest that it
# can pay for. The choice and `gain` come about as in skill_choice.yaml.
# The table is simulator-labelled.
name: item_choice
data: item_choice.csv
inputs:
  budget: {type: float}
  rate: {type: float}
  level: {type: float}
  plain_health: {type: float}
  health_bonus: {type: float}
  armour: {type: float}
  regen: {type: float}
  lifesteal: {type: float}
  speed: {type: float}
  plain_damage: {type: float}
  damage_bonus: {type: float}
  haste: {type: float}
  reach: {type: float}
  pierce: {type: float}
  splash: {type: float}
  chill: {type: float}
  enemy_armour: {type: float}
  enemy_pierce: {type: float}
target: choice
weight: weight
ignore: [gain]
actions:
  tunic: {}
  buckler: {}
  herb_pouch: {}
  sandals: {}
  dagger: {}
  gloves: {}
  whetstone: {}
  fang: {}
  chain_mail: {requires: budget >= 900}
  giant_belt: {requires: budget >= 900}
  oak_charm: {requires: budget >= 900}
  war_axe: {requires: budget >= 900}
  broadsword: {requires: budget >= 900}
  swift_boots: {requires: budget >= 900}
  spyglass: {requires: budget >= 900}
  frost_ring: {requires: budget >= 900}
  tower_shield: {requires: budget >= 1800}
  titan_heart: {requires: budget >= 1800}
  dragon_scale: {requires: budget >= 1800}
  blood_scythe: {requires: budget >= 1800}
  storm_bow: {requires: budget >= 1800}
  siege_lance: {requires: budget >= 1800}
  comet_hammer: {requires: budget >= 1800}
  sun_crown: {requires: budget >= 1800}
balance: none
split: rows
settings: {model: competitive}
