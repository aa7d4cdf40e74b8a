"""Learned policies: what they see and give, and how their actions become setpoints."""
