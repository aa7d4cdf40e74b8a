"""Recordings as pictures, animations and files for other viewers."""
