# zenrig run examples/errands
robot: robot.yaml
steps:
  - visit: [kitchen, bedroom]
success: {in_room: bedroom}
