# The `indoor` weights. Paths are relative to --data; docs/indoor.md describes the data.
task: indoor
steps: 10000
learning_rate: 0.005
weight_decay: 0.05
freeze_norms: 0.08
batch_voxels: 30000
validate_every: 2000
data:
  - path: nyu_depth_v2
    split: train
    share: 58
    cameras: 2
    unsure: [pillow, books, shelves]
  - {simulate: 900, path: modelnet10_meshes, split: train, share: 42, trust: 0.4}
calibration:
  - {simulate: 40, path: modelnet10_meshes, split: train}
validation:
  nyu: {path: nyu_depth_v2, split: val}
  rooms: {simulate: 20, path: modelnet10_meshes, split: test}
