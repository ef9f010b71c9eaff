# The `tabletop` weights, which tell objects apart. Paths are relative to --data; docs/training.md describes the data.
task: tabletop
steps: 7700
learning_rate: 0.004
batch: 12
meshes: ycb
scenes: tabletop/mosd
