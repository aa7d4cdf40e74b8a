"""zenrig: a robot autonomy stack in Python, without ROS."""
