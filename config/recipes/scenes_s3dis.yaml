# Scene segmentation of S3DIS with PointNet++, scored on area 5: pointsight train scenes_s3dis
task: scene_segmentation
steps: 20000
batch: 32
validate_every: 5000
model:
  colour: true
  points: 4096
  head: [128]
  backbone:
    name: pointnet2
    levels:
      - {centres: 1024, balls: [{radius: 0.1, neighbours: 32, widths: [32, 32, 64]}]}
      - {centres: 256, balls: [{radius: 0.2, neighbours: 32, widths: [64, 64, 128]}]}
      - {centres: 64, balls: [{radius: 0.4, neighbours: 32, widths: [128, 128, 256]}]}
      - {centres: 16, balls: [{radius: 0.8, neighbours: 32, widths: [256, 256, 512]}]}
    whole: [512]
    up: [[512], [256, 256], [256, 256], [256, 128], [128, 128, 128]]
augment: {stretch: 1.1}
data: {path: s3dis, split: "1,2,3,4,6"}
validation: {path: s3dis, split: "5"}
