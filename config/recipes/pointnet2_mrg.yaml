# The PointNet++ classifier with multi-resolution grouping: pointsight train pointnet2_mrg
task: classification
steps: 6000
batch: 64
learning_rate: 0.005
weight_decay: 0.1
model:
  backbone:
    name: pointnet2
    levels:
      - centres: 512
        balls: [{radius: 0.2, neighbours: 32, widths: [64, 64, 128]}]
      - centres: 64
        balls: [{radius: 0.4, neighbours: 64, widths: [128, 128, 256]}]
        raw: {radius: 0.4, neighbours: 128, widths: [64, 128, 256]}
    whole_raw: [64, 128, 512]
augment: {turn: 0.5}
data: {path: modelnet40, split: train}
validation: {path: modelnet40, split: test}
