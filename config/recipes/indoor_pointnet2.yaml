# The `indoor_pointnet2` weights: the heads of `indoor` on VoteNet's published backbone. Paths are relative to --data.
task: indoor
weights: indoor
model: {backbone: pointnet2}
steps: 3000
learning_rate: 0.003
freeze_norms: 0.15
batch_voxels: 16000
validate_every: 5000
data:
  - path: nyu_depth_v2
    split: train
    cameras: 1
    unsure: [pillow, books, shelves]
  - {simulate: 300, path: modelnet10_meshes, split: train, trust: 0.5}
calibration:
  - {simulate: 12, path: modelnet10_meshes, split: train}
