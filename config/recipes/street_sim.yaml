# The `street_sim` weights: simulation alone. The real frames are only scored.
#   torchrun --nproc-per-node 2 -m pointsight train street_sim
task: street
steps: 2200
learning_rate: 0.007
freeze_norms: 0.1
batch_voxels: 26000
threads: 1
data:
  - {simulate: 700, sensor: hdl64}
  - {simulate: 800}
calibration:
  - {simulate: 100}
validation:
  kitti: {path: kitti_object, split: val}
  semantickitti: {path: semantickitti, split: "08"}
