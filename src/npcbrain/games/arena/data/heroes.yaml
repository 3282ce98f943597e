# health and damage are at level 1, and grow by a fixed share with each level (combat.yaml).
# rate is blows per second. A skill has one effect, and each rank adds more than the last:
#   to health: health, health_bonus (a share), armour, regen (per second), lifesteal, speed
#   to attack: damage, damage_bonus (a share), haste (a share), reach, pierce, splash, chill
warden:
  body: {health: 760, damage: 44, rate: 0.9, armour: 4, reach: 2, speed: 3.1}
  skills:
    bulk: {health: 44}
    plating: {armour: 1}
    vigour: {health_bonus: 0.037}
    maul: {damage: 3.2}
    sweep: {splash: 0.074}
reaver:
  body: {health: 690, damage: 54, rate: 1.0, armour: 2, reach: 2, speed: 3.2}
  skills:
    scars: {health: 39}
    thirst: {lifesteal: 0.041}
    fury: {damage_bonus: 0.046}
    frenzy: {haste: 0.046}
    cleave: {splash: 0.069}
stalker:
  body: {health: 560, damage: 48, rate: 1.25, armour: 2, reach: 2, speed: 3.4}
  skills:
    sinew: {health: 37}
    stride: {speed: 0.045}
    edge: {damage: 3.2}
    puncture: {pierce: 0.064}
    hamstring: {chill: 0.046}
paladin:
  body: {health: 720, damage: 53, rate: 0.95, armour: 4, reach: 2, speed: 3.1}
  skills:
    faith: {health_bonus: 0.041}
    aegis: {armour: 1}
    mending: {regen: 2.3}
    smite: {damage: 3.5}
    zeal: {haste: 0.046}
brute:
  body: {health: 830, damage: 64, rate: 0.7, armour: 0, reach: 2.2, speed: 3.1}
  skills:
    hide: {armour: 0.87}
    girth: {health_bonus: 0.037}
    regrowth: {regen: 2.8}
    rage: {haste: 0.046}
    quake: {splash: 0.078}
ranger:
  body: {health: 450, damage: 37, rate: 1.1, armour: 1, reach: 6, speed: 3.0}
  skills:
    stamina: {health: 32}
    fleet: {speed: 0.045}
    barbs: {damage: 2.8}
    volley: {haste: 0.046}
    longbow: {reach: 0.14}
pyromancer:
  body: {health: 480, damage: 60, rate: 0.8, armour: 0, reach: 5.5, speed: 2.9}
  skills:
    embers: {health: 33}
    ash_cloak: {armour: 0.92}
    kindle: {damage: 3.9}
    inferno: {damage_bonus: 0.046}
    wildfire: {splash: 0.078}
frostcaller:
  body: {health: 500, damage: 48, rate: 0.85, armour: 2, reach: 5.5, speed: 2.9}
  skills:
    ice_mail: {armour: 1}
    hibernate: {health_bonus: 0.046}
    shards: {damage: 3.2}
    numb: {chill: 0.051}
    far_cast: {reach: 0.14}
gunner:
  body: {health: 470, damage: 66, rate: 0.65, armour: 2, reach: 6.5, speed: 2.8}
  skills:
    rations: {health: 32}
    vest: {armour: 0.97}
    powder: {damage_bonus: 0.046}
    quick_load: {haste: 0.051}
    steel_shot: {pierce: 0.069}
witch:
  body: {health: 570, damage: 45, rate: 1.0, armour: 1, reach: 4.5, speed: 3.0}
  skills:
    brew: {regen: 2.3}
    drain: {lifesteal: 0.046}
    pact: {health_bonus: 0.046}
    hex: {damage: 3}
    wither: {pierce: 0.064}
