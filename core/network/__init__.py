"""Several machines: each keeps its own bus, and a gateway joins it to the others over mutual TLS."""
