"""The two halves of `zenrig calibrate`: a running robot, and saved files."""
