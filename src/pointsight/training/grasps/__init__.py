"""Training the grasp scorer on trials in physics."""
