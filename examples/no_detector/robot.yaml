# An SO-101 with no detector: a vision model reads places off a grid, and checks its aim with the wrist camera.
extends: so101

agent: {max_steps: 60, max_tokens: 300000}  # each thing takes three or four replies

cameras:
  wrist: {driver: sim, on: tool, xyz_m: [0.02, 0.05, -0.09], looks_at_m: [0.02, 0, 0.03], up: [0, 1, 0]}

nodes:
  wrist: {use: arm_camera, params: {idle_hz: 0}}
  perception:
    params: {detector: none}
