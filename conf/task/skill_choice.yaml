# Which of its five skills should a hero raise? The choice is that of the net which `arena train`
# has shaped, or of the teacher of `arena label`. `gain` is for a note of your own.
# The table is simulator-labelled.
name: skill_choice
data: skill_choice.csv
inputs:
  hero:
    type: category
    values: [warden, reaver, stalker, paladin, brute, ranger, pyromancer, frostcaller, gunner, witch]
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
  warden_bulk: {requires: hero == warden}
  warden_plating: {requires: hero == warden}
  warden_vigour: {requires: hero == warden}
  warden_maul: {requires: hero == warden}
  warden_sweep: {requires: hero == warden}
  reaver_scars: {requires: hero == reaver}
  reaver_thirst: {requires: hero == reaver}
  reaver_fury: {requires: hero == reaver}
  reaver_frenzy: {requires: hero == reaver}
  reaver_cleave: {requires: hero == reaver}
  stalker_sinew: {requires: hero == stalker}
  stalker_stride: {requires: hero == stalker}
  stalker_edge: {requires: hero == stalker}
  stalker_puncture: {requires: hero == stalker}
  stalker_hamstring: {requires: hero == stalker}
  paladin_faith: {requires: hero == paladin}
  paladin_aegis: {requires: hero == paladin}
  paladin_mending: {requires: hero == paladin}
  paladin_smite: {requires: hero == paladin}
  paladin_zeal: {requires: hero == paladin}
  brute_hide: {requires: hero == brute}
  brute_girth: {requires: hero == brute}
  brute_regrowth: {requires: hero == brute}
  brute_rage: {requires: hero == brute}
  brute_quake: {requires: hero == brute}
  ranger_stamina: {requires: hero == ranger}
  ranger_fleet: {requires: hero == ranger}
  ranger_barbs: {requires: hero == ranger}
  ranger_volley: {requires: hero == ranger}
  ranger_longbow: {requires: hero == ranger}
  pyromancer_embers: {requires: hero == pyromancer}
  pyromancer_ash_cloak: {requires: hero == pyromancer}
  pyromancer_kindle: {requires: hero == pyromancer}
  pyromancer_inferno: {requires: hero == pyromancer}
  pyromancer_wildfire: {requires: hero == pyromancer}
  frostcaller_ice_mail: {requires: hero == frostcaller}
  frostcaller_hibernate: {requires: hero == frostcaller}
  frostcaller_shards: {requires: hero == frostcaller}
  frostcaller_numb: {requires: hero == frostcaller}
  frostcaller_far_cast: {requires: hero == frostcaller}
  gunner_rations: {requires: hero == gunner}
  gunner_vest: {requires: hero == gunner}
  gunner_powder: {requires: hero == gunner}
  gunner_quick_load: {requires: hero == gunner}
  gunner_steel_shot: {requires: hero == gunner}
  witch_brew: {requires: hero == witch}
  witch_drain: {requires: hero == witch}
  witch_pact: {requires: hero == witch}
  witch_hex: {requires: hero == witch}
  witch_wither: {requires: hero == witch}
  no_skill: {}
balance: none
split: rows
settings: {model: competitive}
