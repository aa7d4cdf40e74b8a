"""One suite of checks for every driver: simulated, emulated or real."""

from .suite import assert_conforms, conformance

__all__ = ["assert_conforms", "conformance"]
