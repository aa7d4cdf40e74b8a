"""Checkpoints: a node's state between two steps, from which a replay can begin."""

from .state import CheckpointError, capture, names_of, obstacle, restore, take

__all__ = ["CheckpointError", "capture", "names_of", "obstacle", "restore", "take"]
