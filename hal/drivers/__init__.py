"""Drivers for real devices. Their names are in `core/devices.py`."""
