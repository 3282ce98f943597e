# @package _global_
# In place of ppo.yaml, for a PettingZoo game.
defaults: [ppo, _self_]

train:
  envs: 64          # The other characters decide in batches.
  entropy: 0.03     # A rival finds each choice that was dropped too soon.
