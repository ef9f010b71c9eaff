# The `frustum` weights: Frustum PointNets v1. Paths are relative to --data.
task: frustum
box_weights: street
steps: 2930
batch: 640
learning_rate: 0.004
data:
  - {path: kitti_object, split: train, share: 21}
  - {path: kitti_tracking, split: "0000,0012", share: 5}
  - {path: boxes_other_lidars/lyft_train, objects: 8, share: 3}
  - {simulate: 700, sensor: hdl64, objects: 10, share: 35}
  - {simulate: 800, objects: 5, share: 19}
  - {simulate: 500, height: 0.55, objects: 5, share: 11}  # small robots, which see people from below
  - {simulate: 130, rooms: true, objects: 2, share: 6}
validation: {path: kitti_object, split: val, detections: kitti_object/detections_2d_val.txt}
