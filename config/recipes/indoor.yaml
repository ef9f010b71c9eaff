# The `indoor` weights. Paths are relative to --data; docs/indoor.md describes the data.
#   pointsight train indoor --set workers=6 --set threads=1
task: indoor
steps: 5200
learning_rate: 0.004
weight_decay: 0.1
batch_voxels: 190000
data:
  - path: nyu_depth_v2
    split: train
    share: 52
    cameras: 3
    unsure: [pillow, books, shelves]
  - {simulate: 1100, path: modelnet10_meshes, split: train, share: 48, trust: 0.5}
calibration:
  - {simulate: 25, path: modelnet10_meshes, split: train}
validation:
  nyu: {path: nyu_depth_v2, split: val}
  rooms: {simulate: 20, path: modelnet10_meshes, split: test}
