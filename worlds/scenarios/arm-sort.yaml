# Put each of three cubes on the mat of its colour.
robot: so101
items:
  - {name: red cube, colour: red}
  - {name: green cube, colour: green}
  - {name: blue cube, colour: blue}
  - {name: red mat, shape: mat, colour: red, size_m: [0.06, 0.06, 0.0005]}
  - {name: green mat, shape: mat, colour: green, size_m: [0.06, 0.06, 0.0005]}
  - {name: blue mat, shape: mat, colour: blue, size_m: [0.06, 0.06, 0.0005]}
  - {name: distractor, shape: cylinder, colour: purple, size_m: [0.028, 0.028, 0.035]}
timeout_s: 210
steps:
  - pick: red cube
  - place: {on: red mat}
  - pick: green cube
  - place: {on: green mat}
  - pick: blue cube
  - place: {on: blue mat}
success:
  items:
    red cube: {on: red mat}
    green cube: {on: green mat}
    blue cube: {on: blue mat}
  undisturbed_m: 0.005
