"""Finding weeds in photos, and striking them from a moving robot."""
