# Every value here and under model/ can be overridden on the command line: train.lr=0.1
defaults:
  - _self_
  - model: mlp
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

task_name: ???  # its folder under outputs/; set by the task file, the table or task=NAME
seed: 0
export: []      # languages to export to when training ends, such as [c,lua]

model:
  name: ???
  hidden: []            # units of each hidden layer; null picks them on the validation rows
  items: null           # lists: the same for the net that reads each item
  pool: null            # lists: max, or both for sums too, which can count; null picks it
  max_weights: null     # the most weights and biases that the net may have
  encoding: plain       # steps adds sharp thresholds to the numbers; auto does where they help
  activation: sigmoid   # of the hidden layers: sigmoid or relu
  loss: squared         # squared or cross_entropy
  init: null            # starting weights: per layer, a row per unit with its bias last
  units_per_action: 1   # competitive: more than 1 makes them prototypes (GLVQ)
  margin: 1.0           # competitive: by how much the right unit must win
  steepness: 10.0       # competitive: how closely GLVQ keeps to the borders between actions
  weights: null         # risk: one per input, set by hand, so that nothing is learned
  threshold: null       # risk: set by hand, together with the weights

train:
  optimizer: sgd        # sgd or adam; auto goes by the table, and is sgd if lr is set
  lr: null              # null takes the model's usual rate, and lowers it if the run diverges
  schedule: cosine      # cosine lets the rate fall to 0 over the epochs; or constant
  batch_size: 1         # 1 is the classic update after each example
  momentum: 0.0         # for adam, its first beta
  clip: null            # a batch's gradient is cut to this length; the classic update never is
  weight_decay: 0.0     # null picks it on the validation rows
  l1: 0.0               # a penalty on the first layer, which drops useless inputs; null picks it
  keep: null            # the only inputs that the net uses, counted from 0; picked along with l1
  shrink: 1.0           # picks the smallest net within this many standard errors of the best
  epochs: null          # null goes by the size of the table
  restarts: null        # the most starts from new random weights; null goes by the table
  early_stop: true
  patience: null        # epochs without progress before an early stop; null goes by the epochs
  validation: 0.2       # the share of rows held out
  retrain: true         # after validating, train once more on all rows
  repair: true          # teach the net the expectations, and store each as a rule
  engine: auto          # auto, fused, triton, autograd or stacked

trainer:
  accelerator: auto     # auto, cpu or gpu
  devices: 1

hydra:
  output_subdir: null
  job:
    name: train
    chdir: false
  run:
    dir: outputs/${task_name}/${now:%Y-%m-%d_%H-%M-%S-%f}
  sweep:
    dir: outputs/${task_name}/sweep_${now:%Y-%m-%d_%H-%M-%S}
    subdir: ${hydra.job.num}
