# health and damage are at level 1, and grow by a fixed share with each level (combat.yaml).
# rate is blows per second. A skill adds its one effect with every rank:
#   to health: health, health_bonus (a share), armour, regen (per second), lifesteal, speed
#   to attack: damage, damage_bonus (a share), haste (a share), reach, pierce, splash, chill
warden:
  body: {health: 760, damage: 44, rate: 0.9, armour: 4, reach: 2, speed: 3.1}
  skills:
    bulk: {health: 95}
    plating: {armour: 2.2}
    vigour: {health_bonus: 0.08}
    maul: {damage: 7}
    sweep: {splash: 0.16}
reaver:
  body: {health: 640, damage: 52, rate: 1.0, armour: 2, reach: 2, speed: 3.2}
  skills:
    scars: {health: 85}
    thirst: {lifesteal: 0.09}
    fury: {damage_bonus: 0.1}
    frenzy: {haste: 0.1}
    cleave: {splash: 0.15}
stalker:
  body: {health: 560, damage: 48, rate: 1.25, armour: 2, reach: 2, speed: 3.4}
  skills:
    sinew: {health: 80}
    stride: {speed: 0.14}
    edge: {damage: 7}
    puncture: {pierce: 0.14}
    hamstring: {chill: 0.1}
paladin:
  body: {health: 680, damage: 48, rate: 0.95, armour: 4, reach: 2, speed: 3.1}
  skills:
    faith: {health_bonus: 0.09}
    aegis: {armour: 2.2}
    mending: {regen: 5}
    smite: {damage: 7.5}
    zeal: {haste: 0.1}
brute:
  body: {health: 830, damage: 60, rate: 0.7, armour: 0, reach: 2.2, speed: 3.0}
  skills:
    hide: {armour: 1.9}
    girth: {health_bonus: 0.08}
    regrowth: {regen: 6}
    rage: {haste: 0.1}
    quake: {splash: 0.17}
ranger:
  body: {health: 470, damage: 39, rate: 1.1, armour: 1, reach: 6, speed: 3.0}
  skills:
    stamina: {health: 70}
    fleet: {speed: 0.14}
    barbs: {damage: 6}
    volley: {haste: 0.1}
    longbow: {reach: 0.45}
pyromancer:
  body: {health: 480, damage: 60, rate: 0.8, armour: 0, reach: 5.5, speed: 2.9}
  skills:
    embers: {health: 72}
    ash_cloak: {armour: 2}
    kindle: {damage: 8.5}
    inferno: {damage_bonus: 0.1}
    wildfire: {splash: 0.17}
frostcaller:
  body: {health: 540, damage: 51, rate: 0.85, armour: 2, reach: 5.5, speed: 2.9}
  skills:
    ice_mail: {armour: 2.2}
    hibernate: {health_bonus: 0.1}
    shards: {damage: 7}
    numb: {chill: 0.11}
    far_cast: {reach: 0.45}
gunner:
  body: {health: 470, damage: 66, rate: 0.65, armour: 2, reach: 6.5, speed: 2.8}
  skills:
    rations: {health: 70}
    vest: {armour: 2.1}
    powder: {damage_bonus: 0.1}
    quick_load: {haste: 0.11}
    steel_shot: {pierce: 0.15}
witch:
  body: {health: 570, damage: 45, rate: 1.0, armour: 1, reach: 4.5, speed: 3.0}
  skills:
    brew: {regen: 5}
    drain: {lifesteal: 0.1}
    pact: {health_bonus: 0.1}
    hex: {damage: 6.5}
    wither: {pierce: 0.14}
