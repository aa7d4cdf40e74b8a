"""Demonstrations: their episodes, files and checks."""
