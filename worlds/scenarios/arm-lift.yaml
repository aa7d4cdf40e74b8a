# Pick a cube up and hold it.
robot: so101
items:
  - {name: red cube, colour: red}
  - {name: distractor, shape: cylinder, colour: purple, size_m: [0.028, 0.028, 0.035]}
timeout_s: 60
steps:
  - pick: red cube
success:
  items:
    red cube: {lifted_m: 0.03}
  undisturbed_m: 0.005
