"""A fitted tree in forms that other programs run."""
