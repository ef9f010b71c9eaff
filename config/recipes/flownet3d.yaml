# FlowNet3D, as shipped: pointsight train flownet3d
task: flownet3d
steps: 9000
learning_rate: 0.005
weight_decay: 0.02
threads: 1
validate_every: 1000
data:
  - {simulate: 220, share: 2}
  - {path: kitti_tracking, split: "0000,0012", share: 1}
validation:
  simulated: {simulate: 12}
