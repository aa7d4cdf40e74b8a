"""Readers of laser logs."""
