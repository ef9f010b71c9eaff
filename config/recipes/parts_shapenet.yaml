# Part segmentation of ShapeNetPart with PointNet++: pointsight train parts_shapenet
task: part_segmentation
steps: 20000
batch: 32
validate_every: 5000
model: {backbone: {name: pointnet2}, points: 2048, head: [128]}
augment: {turn: 0} # its shapes all face one way
data: {path: shapenet_part, split: "train,val"}
validation: {path: shapenet_part, split: test}
