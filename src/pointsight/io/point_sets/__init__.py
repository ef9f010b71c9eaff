"""The data sets that PointNets are usually trained on. They hold objects and rooms, not a sensor's scans."""
