# Scene segmentation of SemanticKITTI with a small PointNet++: pointsight train scenes_kitti
task: scene_segmentation
steps: 523
batch: 32
learning_rate: 0.006
model:
  voxel: 0.2
  block: 12
  points: 2048
  head: [64]
  dropout: 0.2
  backbone:
    name: pointnet2
    levels:
      - {centres: 512, balls: [{radius: 0.12, neighbours: 16, widths: [32, 64]}]}
      - {centres: 128, balls: [{radius: 0.3, neighbours: 16, widths: [64, 128]}]}
      - {centres: 32, balls: [{radius: 0.7, neighbours: 16, widths: [128, 128]}]}
    whole: [128]
    up: [[128], [128], [64], [64, 64]]
augment: {stretch: 1.1, shift: 0.03, jitter: 0.002}
data: {path: semantickitti, split: train}
validation: {path: semantickitti, split: val}
