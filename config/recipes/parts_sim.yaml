# Part segmentation of made-up objects with a small PointNet++. It needs no data and no GPU: pointsight train parts_sim
task: part_segmentation
steps: 400
batch: 16
learning_rate: 0.01
model:
  points: 512
  head: [64]
  dropout: 0
  backbone:
    name: pointnet2
    levels:
      - {centres: 128, balls: [{radius: 0.25, neighbours: 16, widths: [32, 64]}]}
      - {centres: 32, balls: [{radius: 0.6, neighbours: 16, widths: [64, 128]}]}
    whole: [128]
    up: [[128], [64], [64]]
data: {simulate: 1000}
validation: {simulate: 100}
