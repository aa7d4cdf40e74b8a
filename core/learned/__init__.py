"""Learned skills: their store, and the simulated stage on which one is rehearsed."""
