"""The whole recipe, its errors and its lock file."""
