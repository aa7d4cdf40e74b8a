"""The operator console: one more client of the bus, in a browser."""
