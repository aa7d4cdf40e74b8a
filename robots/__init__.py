"""The built-in robots, one folder each."""
