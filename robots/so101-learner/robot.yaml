# The simulated SO-101 as it is set up for learning: a second camera on the wrist, and small frames.
extends: so101
name: so101-learner
world: cube

cameras:
  overhead: {params: {width_px: 320, height_px: 240}}
  wrist:
    driver: sim
    on: tool
    xyz_m: [0.015, 0.05, -0.085]
    looks_at_m: [0.015, 0, 0.02]
    up: [0, 1, 0]
    params: {width_px: 160, height_px: 120, field_of_view_rad: 1.4, min_depth_m: 0.04}

nodes:
  wrist: arm_camera
  policy:
