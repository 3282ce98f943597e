# Times are in seconds, distances in map units, and shares are fractions of 1.
numbers:
  time_limit: 1500
  sight: 12
  close_sight: 4          # how near one must be to see into a forest or up a slope
  revealed_for: 2         # after striking a blow
  notice: 7               # how far a creep or an advancing hero looks for a target
  armour_worth: 0.06      # each point adds this share to the damage that a unit can take
  most_pierce: 0.9
  most_chill: 0.6
  luck: 0.15              # a blow is this much weaker or stronger at most
  slope_bonus: 0.25       # per level of height above the target
  duel_bonus: 0.3         # for a blow of one hero at another
  back_bonus: 0.3         # for a blow at a hero's back
  flank_bonus: 1.6        # for one from another side than an ally who has that hero in reach
  flank_cosine: 0.6       # another side is over 53° away
  lure_bonus: 1.5         # for one by a hero who stands, at a hero who is after it
  move_window: 3          # how soon after a move those two blows must come
  rescue_bonus: 1.5       # at a hero who is after an ally, times that ally's missing health
  ambush_bonus: 2.0       # for the first blow out of hiding, which also stuns
  ambush_stun: 2
  ambush_window: 5        # how soon after lying in wait, unseen, that blow must come
  daze: 0.25              # speed that a hero loses while other heroes hit it
  dazed_for: 1.25
  splash_radius: 3
  guard_radius: 4
  guard_share: 0.6        # of an ally's damage that a guard takes over
  guard_relief: 0.5       # of that, what the guard's shield turns aside
  recall_time: 4
  home_radius: 6
  home_healing: 0.12      # of full health per second
  natural_regen: 0.003    # likewise, anywhere
  respawn: 6
  respawn_per_level: 3
  level_growth: 0.07      # of level-1 health and damage
  most_level: 16
  most_rank: 7
  mastery: 0.25           # rank r of a skill gives r × (1 + mastery × (r - 1)) times its effect
  level_experience: 70    # level n to n + 1 takes n times this
  start_gold: 600
  gold_per_second: 6
  share_radius: 14        # heroes this near a kill share its gold and experience
  hero_bounty: 180
  bounty_per_level: 25
  item_slots: 6
  trade_in: 0.8
  wave_interval: 24
  wave_size: 4            # the last of a wave is an archer
  creep_growth: 0.002     # of health and damage per second of the match
  creep_siege: 0.7        # of a creep's damage, what counts against buildings
  crowding: 0.3           # a blow at a building is divided by 1 + this × the other heroes at it
  crumbling: 380          # buildings take 1 + (time / this)² times the damage
  breach_bonus: 0.3       # for creeps of a lane in which the enemy has no tower left
  camp_respawn: 60

units:
  soldier: {health: 260, damage: 16, rate: 1, armour: 1, reach: 1.8, speed: 2.8, bounty: 70}
  archer: {health: 180, damage: 22, rate: 1, armour: 0, reach: 5, speed: 2.8, bounty: 85}
  beast: {health: 600, damage: 18, rate: 1, armour: 2, reach: 3.5, speed: 0, bounty: 200}
  tower: {health: 2500, damage: 105, rate: 1, armour: 10, reach: 7.5, speed: 0, bounty: 160}
  base: {health: 4500, damage: 130, rate: 1, armour: 12, reach: 8, speed: 0, bounty: 0}

# F knows only health and attack, so every other effect is shown to it as one of the two: as the
# share that one unit of the effect adds, and for regen as the seconds that a fight lasts.
worth: {regen: 10, lifesteal: 0.8, speed: 0.25, reach: 0.08, pierce: 0.3, splash: 0.5, chill: 0.3}
