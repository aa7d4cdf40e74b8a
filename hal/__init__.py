"""Driver interfaces and drivers."""
