# The `street_sim` weights: simulation alone. The real frames are only scored.
task: street
steps: 3000
learning_rate: 0.006
data:
  - {simulate: 700, sensor: hdl64}
  - {simulate: 800}
validation:
  kitti: {path: kitti_object, split: val}
  semantickitti: {path: semantickitti, split: "08"}
