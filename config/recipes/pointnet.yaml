# The PointNet classifier, as shipped: pointsight train pointnet
task: classification
steps: 5113
batch: 256
learning_rate: 0.005
weight_decay: 0.1
validate_every: 100000
model:
  backbone: {name: pointnet, t_net: [64, 128, 256], t_net_head: [128, 64]}
augment: {turn: 0.5}
data: {path: modelnet40, split: train}
validation: {path: modelnet40, split: test}
