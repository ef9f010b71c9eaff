# The PointNet++ classifier with the paper's multi-scale grouping: pointsight train pointnet2_msg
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
        balls:
          - {radius: 0.1, neighbours: 16, widths: [32, 32, 64]}
          - {radius: 0.2, neighbours: 32, widths: [64, 64, 128]}
          - {radius: 0.4, neighbours: 128, widths: [64, 96, 128]}
      - centres: 128
        balls:
          - {radius: 0.2, neighbours: 32, widths: [64, 64, 128]}
          - {radius: 0.4, neighbours: 64, widths: [128, 128, 256]}
          - {radius: 0.8, neighbours: 128, widths: [128, 128, 256]}
augment: {turn: 0.5}
data: {path: modelnet40, split: train}
validation: {path: modelnet40, split: test}
