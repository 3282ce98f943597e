# An NPC for the duel. The table says what the designer knows, and play settles the rest.
data: duelist.csv
env: npcbrain/ArmedDuel-v0    # The inputs and the actions are the game's.
derived:
  closing: change(distance)   # It tells a player who comes from one who keeps away.
actions:                      # Aiming takes two decisions, and a run is worth nothing if broken off.
  shoot: {requires: gun and ammo > 0, lasts: 2, until: ammo == 0}
  knife_attack: {requires: knife, lasts: 3}
  reload: {requires: gun and ammo == 0, lasts: 6, until: ammo > 0}
  flee: {}
settings:
  train.steps: 1000000        # Wins are noisy, so a run that stops at a plateau stops too soon.
