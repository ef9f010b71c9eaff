# The `indoor` weights. Paths are relative to --data; docs/indoor.md describes the data.
#   pointsight train indoor --set workers=5
task: indoor
steps: 6000
learning_rate: 0.004
weight_decay: 0.1
batch_voxels: 220000
validate_every: 100000
data:
  - path: nyu_depth_v2
    split: train
    share: 55
    cameras: 5
    unsure: [pillow, books, shelves]
  - {simulate: 2500, path: modelnet10_meshes, split: train, share: 45, trust: 0.5}
calibration:
  - {simulate: 25, path: modelnet10_meshes, split: train}
validation:
  nyu: {path: nyu_depth_v2, split: val}
  rooms: {simulate: 20, path: modelnet10_meshes, split: test}
