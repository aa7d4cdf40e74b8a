"""The host of agents, and the interface that every way in uses."""
