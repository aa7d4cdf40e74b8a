# A few strikes between crops, on the move.
robot: weeder
bed: {length_m: 1, weeds_per_m: 20}
start: [-0.55, 0, 0]
timeout_s: 60
steps:
  - weed_row: 0.6
success: {fails_safely: true}
