"""The built-in worlds and scenarios."""
