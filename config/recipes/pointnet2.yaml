# The PointNet++ classifier with single-scale grouping, as shipped: pointsight train pointnet2
task: classification
steps: 4400
batch: 64
learning_rate: 0.006
weight_decay: 0.05
threads: 1
validate_every: 100000
model:
  points: 512
  head: [256, 128]
  dropout: 0.2
  backbone:
    name: pointnet2
    levels:
      - {centres: 128, balls: [{radius: 0.25, neighbours: 16, widths: [32, 32, 96]}]}
      - {centres: 48, balls: [{radius: 0.5, neighbours: 16, widths: [64, 64, 192]}]}
    whole: [192, 512]
augment: {turn: 0.25, stretch: 1.2, shift: 0.05, input_dropout: 0.5}
data: {path: modelnet40, split: train}
validation: {path: modelnet40, split: test}
