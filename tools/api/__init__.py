"""The HTTP API of `zenrig agents serve`, and its client."""
