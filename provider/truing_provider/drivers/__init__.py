"""What each resource type knows of its place. A driver holds no policy."""
