# zenrig run examples/wall_follower --seeds 5
robot: robot.yaml
steps:
  - wait: 30
