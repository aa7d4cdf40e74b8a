"""Schemas, the wire format and the one table of topics."""
