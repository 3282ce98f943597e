# The same for all heroes; the effects are those of heroes.yaml. With all slots full, a hero can
# trade its cheapest item in for a dearer one. The limits per side are in referee.yaml.
tunic: {price: 300, effects: {health: 90}}
buckler: {price: 300, effects: {armour: 2.4}}
herb_pouch: {price: 300, effects: {regen: 5.5}}
sandals: {price: 300, effects: {speed: 0.12}}
dagger: {price: 300, effects: {damage: 7}}
gloves: {price: 300, effects: {haste: 0.11}}
whetstone: {price: 300, effects: {damage_bonus: 0.11}}
fang: {price: 300, effects: {lifesteal: 0.11}}

chain_mail: {price: 900, effects: {armour: 6}}
giant_belt: {price: 900, effects: {health: 250}}
oak_charm: {price: 900, effects: {health_bonus: 0.16, regen: 4}}
war_axe: {price: 900, effects: {damage: 10, splash: 0.2}}
broadsword: {price: 900, effects: {damage: 21}}
swift_boots: {price: 900, effects: {haste: 0.18, speed: 0.14}}
spyglass: {price: 900, effects: {reach: 0.35, damage_bonus: 0.14}}
frost_ring: {price: 900, effects: {chill: 0.2, health: 120}}

tower_shield: {price: 1800, effects: {armour: 9, health: 120}}
titan_heart: {price: 1800, effects: {health_bonus: 0.36, regen: 8}}
dragon_scale: {price: 1800, effects: {health: 520}}
blood_scythe: {price: 1800, effects: {lifesteal: 0.22, damage: 20}}
storm_bow: {price: 1800, effects: {haste: 0.48}}
siege_lance: {price: 1800, effects: {pierce: 0.4, damage: 18}}
comet_hammer: {price: 1800, effects: {splash: 0.35, damage_bonus: 0.2}}
sun_crown: {price: 1800, effects: {damage_bonus: 0.34, health: 220}}
