"""Finding things in images. No bus and no clock."""
