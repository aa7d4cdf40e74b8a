"""Libraries that work with no process running."""
