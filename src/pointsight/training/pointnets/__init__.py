"""Classification, part segmentation and scene segmentation with point backbones."""
