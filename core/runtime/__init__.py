"""Nodes and the runners that drive them: live, lock-step and replay."""
