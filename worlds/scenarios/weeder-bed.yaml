# Weed the field's bed from end to end. Any crop struck fails the run.
robot: weeder
timeout_s: 90
steps:
  - weed_row
success:
  weeds_struck: 0.9
