# Frustum PointNets v2, on PointNet++. Paths are relative to --data.
task: frustum
box_weights: street
steps: 1835
batch: 640
learning_rate: 0.004
model:
  segmenter:  # radii are in widths of the 2D box
    name: pointnet2
    levels:
      - centres: 64
        balls: [{radius: 0.12, neighbours: 8, widths: [32, 32]}, {radius: 0.3, neighbours: 16, widths: [32, 64]}]
      - centres: 24
        balls: [{radius: 0.4, neighbours: 8, widths: [64, 64]}, {radius: 0.9, neighbours: 24, widths: [64, 128]}]
    whole: [128, 256]
    up: [[128], [128], [64]]
  estimator:  # radii are in metres
    name: pointnet2
    levels:
      - {centres: 32, balls: [{radius: 0.5, neighbours: 16, widths: [64, 64]}]}
      - {centres: 16, balls: [{radius: 1.2, neighbours: 16, widths: [64, 128]}]}
    whole: [128, 256]
data:
  - {path: kitti_object, split: train, share: 21}
  - {path: kitti_tracking, split: "0000,0012", share: 5}
  - {path: boxes_other_lidars/lyft_train, objects: 8, share: 3}
  - {simulate: 700, sensor: hdl64, objects: 10, share: 35}
  - {simulate: 800, objects: 5, share: 19}
  - {simulate: 500, height: 0.55, objects: 5, share: 11}  # small robots, which see people from below
  - {simulate: 130, rooms: true, objects: 2, share: 6}
validation: {path: kitti_object, split: val, detections: kitti_object/detections_2d_val.txt}
