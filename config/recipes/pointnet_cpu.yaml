# A smaller PointNet classifier that trains in minutes on one CPU core: pointsight train pointnet_cpu
task: classification
steps: 4000
batch: 64
batch_points: 192
learning_rate: 0.006
weight_decay: 0.05
threads: 1
validate_every: 100000
model:
  head: [256, 128]
  dropout: 0.2
  backbone: {name: pointnet, local: [32, 32], whole: [64, 128, 1024], t_net: [32, 128], t_net_head: [64]}
augment: {turn: 0.25, stretch: 1.2, shift: 0.05, input_dropout: 0}
data: {path: modelnet40, split: train}
validation: {path: modelnet40, split: test}
