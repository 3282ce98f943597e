# What the arena adds to the bot's standard law (bot/law.yaml), or changes in it.
signals:
  in_sight: {source: seen}
  # For the skill and item nets. Each item is a signal too: how many the hero holds.
  level: {}
  plain_health: {}            # before health_bonus
  health_bonus: {}
  armour: {}
  regen: {}
  lifesteal: {}
  plain_damage: {}            # before damage_bonus
  damage_bonus: {}
  haste: {}
  rate: {}
  pierce: {}
  splash: {}
  chill: {}
  rank_1: {}
  rank_2: {}
  rank_3: {}
  rank_4: {}
  rank_5: {}

fight_distance: 9
defence_distance: 15
item_limits: {sun_crown: 1, titan_heart: 3, blood_scythe: 3, frost_ring: 3}

# For the literal rule on raids, under which no undefended building may be attacked at all:
# forbidden:
#   raid:
#     - {orders: [attack], when: [undefended], reason: wait for a defender}
