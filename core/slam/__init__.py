"""Mapping: scans are matched to submaps, and a pose graph closes the loops."""
