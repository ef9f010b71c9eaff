# The `street` weights. Paths are relative to --data; docs/training.md describes the data.
#   torchrun --nproc-per-node 2 -m pointsight train street_teacher
#   torchrun --nproc-per-node 2 -m pointsight train street
task: street
weights: runs/street_teacher/weights.safetensors
teacher: runs/street_teacher/weights.safetensors
steps: 6400
learning_rate: 0.004
freeze_norms: 0.1
batch_voxels: 26000
threads: 1
insert: 0.3
data:
  - {path: kitti_object, split: train, share: 28, paste: true}
  - {path: kitti_tracking, split: "0000,0012", share: 7, paste: true}
  - {path: semantickitti, split: train, share: 24, paste: true}
  - {path: boxes_other_lidars/lyft_train, share: 4}
  - path: labels_32beam/nuscenes_train
    share: 3
    names: {building: [building, fence, pole, other], vegetation: [vegetation, terrain]}
  - path: labels_32beam/ika_machine_labelled  # a camera network's labels bleed past small things, so those are left out
    share: 1
    names:
      building: [building, fence, pole, other]
      vegetation: [vegetation, terrain, fence]
      sidewalk: [sidewalk, terrain]
      pole: []
      person: []
      two-wheeler: []
      car: []
      truck: []
      bus: []
  - {simulate: 700, sensor: hdl64, share: 11}
  - {simulate: 800, share: 12}
  - {simulate: 500, height: 0.55, share: 10}  # small robots, which see people from below
calibration:
  - {path: kitti_object, split: train}  # real clutter makes more false vehicles than simulated clutter does
  - {simulate: 60, height: 0.55}
validation:
  kitti: {path: kitti_object, split: val}
  semantickitti: {path: semantickitti, split: "08"}
