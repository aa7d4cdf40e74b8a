"""The simulator, and the reference drivers that read it."""
