"""Low-poly shapes at their real size: x forward, z up, standing on z = 0 around the origin."""
