# The heads of the `indoor` weights on VoteNet's published backbone, which starts afresh. Paths are relative to --data.
task: indoor
weights: indoor
model: {backbone: pointnet2}
steps: 10000
learning_rate: 0.003
freeze_norms: 0.15
batch_voxels: 50000
data:
  - path: nyu_depth_v2
    split: train
    cameras: 3
    unsure: [pillow, books, shelves]
  - {simulate: 1100, path: modelnet10_meshes, split: train, trust: 0.5}
calibration:
  - {simulate: 25, path: modelnet10_meshes, split: train}
validation:
  nyu: {path: nyu_depth_v2, split: val}
  rooms: {simulate: 20, path: modelnet10_meshes, split: test}
