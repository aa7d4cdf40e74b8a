# Three random goals among the warehouse's moving obstacles.
robot: rover
world: warehouse
steps:
  - go_to: random
  - go_to: random
  - go_to: random
