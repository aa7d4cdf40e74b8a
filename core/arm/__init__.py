"""Kinematics of arms. No bus and no clock."""
