# @package _global_
# Added when a run has an `env`. Of the settings for tables, it reads only seed, export,
# model.hidden (null is [64,64]), model.items ([32,32]), model.pool (both), model.activation,
# model.max_weights, train.engine and train.repair.
levels: []          # names of difficulty levels, weakest first, such as [easy,normal,hard]
env_kwargs: {}      # the arguments of a Gymnasium game, each given as env_kwargs.NAME=

train:
  learner: auto     # ppo, or replay, which takes fewer steps and more time for each
  updates: null     # replay: for each step; null goes from 3 to 1
  steps: null       # decisions to learn from; null stops at the game's threshold or on a plateau
  envs: 16          # copies of the game; a Godot game's are its agents
  processes: null   # of the game, which step side by side; null is 1, or one for each node of Ray
  ray: false        # they run as actors on a cluster
  rollout: 2048     # ppo: steps of all copies together between two updates
  epochs: 10        # ppo: passes over each rollout
  batch_size: 256   # ppo
  lr: 0.001         # of Adam
  gamma: null       # what a reward counts for one step later; null is 0.99, and later 0.998 in ppo
  gae: 0.95         # ppo: λ of the advantage: less trusts the critic more
  ratio_clip: 0.2   # ppo: how far an update may change the chance of a decision
  entropy: 0.01     # ppo: the reward for keeping actions and buttons open
  anchor: null      # from=: how closely the brain keeps to its rows; null loosens from 0.05
