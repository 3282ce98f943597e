# Tuned by `npcbrain arena tune --style all`. league/squad.py and styles.py read them.
split: {heal_below: 0.332, wary: 7.79, toughness: 2.16, speed: 0.154}
skirmish: {heal_below: 0.473, odds: 0.891, wary: 9.69, chase: 1.98, toughness: 1.19, speed: 0.098}
deathball: {heal_below: 0.298, odds: 0.974, wary: 28.2, chase: 1.62, toughness: 0.282, speed: 0.0228,
  gather_after: 256.0}
turtle: {heal_below: 0.331, odds: 0.9, wary: 20.7, chase: 21.0, toughness: 0.708, speed: 0.0611, leash: 20.5,
  alarm: 11.4, patience: 281.0}
gank: {heal_below: 0.411, odds: 0.868, wary: 36.8, chase: 2.51, toughness: 0.265, speed: 0.0344, roam: 15.0,
  memory: 11.2}
race: {heal_below: 0.27, odds: 0.896, wary: 13.5, chase: 0.751, toughness: 0.358, speed: 0.0169}
dodge: {heal_below: 0.422, odds: 0.983, wary: 9.61, chase: 2.17, toughness: 0.607, speed: 0.0292, memory: 8.56,
  commit: 33.8, greed: 1.83}
