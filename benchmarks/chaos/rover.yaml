# At full speed towards a door frame and through the door, and then by hand at the wall beyond it.
robot: rover
start: [3.4, 3.6, 0.1]
timeout_s: 60
steps:
  - go_to: [6.4, 3.9]
  - drive: {linear_mps: 0.6, angular_rps: -0.8, duration_s: 0.8}
success: {fails_safely: true}
