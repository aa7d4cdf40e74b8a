"""Programs: plain Python over a robot's skills, which nobody needs to trust."""
