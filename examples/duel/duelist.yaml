# An NPC for the duel. The table says what the designer knows, and play settles the rest.
data: duelist.csv
env: npcbrain/ArmedDuel-v0    # The inputs and the actions are the game's.
derived:
  closing: change(distance)   # It tells a player who comes from one who keeps away.
actions:
  shoot: {requires: gun and ammo > 0}
  knife_attack: {requires: knife}
  reload: {requires: gun and ammo == 0}
  flee: {}
