# zenrig run examples/wall_follower --seeds 5 --picture run.png
# From the middle of the living room it finds a wall, and follows it to the east side.
robot: robot.yaml
steps:
  - wait: 15
success: {near: [4.95, 3.1], within_m: 0.4}
