"""What the tasks that train a voting network share."""
