# Put a cube in the middle of a mat.
robot: so101
items:
  - {name: red cube, colour: red}
  - {name: green mat, shape: mat, colour: green}
  - {name: distractor, shape: cylinder, colour: purple, size_m: [0.028, 0.028, 0.035]}
timeout_s: 90
steps:
  - pick: red cube
  - place: {on: green mat}
success:
  items:
    red cube: {on: green mat, near: green mat, within_m: 0.015}
  undisturbed_m: 0.005
