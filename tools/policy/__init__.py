"""Training, serving and measuring policies."""
