"""Calibrating cameras from views of a printed target. No bus and no clock."""
