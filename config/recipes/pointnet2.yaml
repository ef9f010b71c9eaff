# The PointNet++ classifier with single-scale grouping, as shipped: pointsight train pointnet2
task: classification
steps: 2491
batch: 128
learning_rate: 0.005
weight_decay: 0.1
validate_every: 100000
model:
  backbone: {name: pointnet2}
augment: {turn: 0.5}
data: {path: modelnet40, split: train}
validation: {path: modelnet40, split: test}
