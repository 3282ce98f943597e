# The standard law. A game's own `signals` and `forbidden` replace these entry by entry.

# The signal table: what a person could see of a hero. `source` is the game's own column, and
# `enemy` says when an enemy's value is shown: always (the default), in_sight or never.
signals:
  id: {}
  side: {}
  kind: {}
  alive: {}
  in_sight: {}
  x: {enemy: in_sight}
  y: {enemy: in_sight}
  z: {enemy: in_sight}
  health: {}
  max_health: {}
  reach: {}
  speed: {}
  gold: {enemy: never}
  skill_points: {}
  base_health: {}
  base_attack: {}
  skill_health: {}
  skill_attack: {}
  item_health: {}
  item_attack: {}
  allied_creeps: {enemy: never}
  enemy_creeps: {enemy: never}

# A command is vetoed if it is one of `orders` (any, if left out) and all of `when` hold.
forbidden:
  gold:
    - {orders: [grant_gold], reason: gold can only be earned}
    - {orders: [buy], when: [too_dear], reason: not enough gold}
  strength:
    - {orders: [grant_strength], reason: strength comes from skills and items only}
    - {orders: [learn], when: [no_skill_point], reason: no skill point is left}
    - {orders: [learn], when: [not_offered], reason: that skill cannot be raised}
    - {orders: [buy], when: [not_offered], reason: there is no slot for that item}
  exploit:
    - {when: [foreign_hero], reason: that hero is another player's}
    - {when: [dead_hero], reason: the dead take no orders}
    - {orders: [move, advance], when: [off_map], reason: that place is off the map}
    - {orders: [attack, guard], when: [no_target], reason: there is no such target}
    - {orders: [attack], when: [allied_target], reason: killing an ally would deny its bounty}
    - {orders: [attack], when: [shielded_target], reason: an outer tower still shields it}
    - {orders: [guard], when: [self_target], reason: guarding oneself would turn damage aside}
    - {orders: [guard], when: [enemy_target], reason: only an ally can be guarded}
    - {orders: [guard], when: [building_target], reason: only a hero can be guarded}
  unseen:
    - {orders: [attack], when: [hidden_target], reason: that enemy is out of sight}
  raid:
    # Leave out no_creeps for the literal rule: no attack at all on an undefended building.
    - {orders: [attack], when: [undefended, no_creeps], reason: wait for creeps or a defender}
  limit:
    - {orders: [buy], when: [over_limit], reason: the side has all of these that it may}
