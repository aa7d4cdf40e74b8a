"""What a robot can be asked to do, and the client that asks."""
