# From anywhere in the apartment to the kitchen.
robot: rover
world: apartment
start: random
timeout_s: 90
steps:
  - go_to: kitchen
success: {in_room: kitchen}
