# Build a tower of three cubes.
robot: so101
items:
  - {name: red cube, colour: red}
  - {name: green cube, colour: green}
  - {name: blue cube, colour: blue}
  - {name: distractor, shape: cylinder, colour: purple, size_m: [0.028, 0.028, 0.035]}
timeout_s: 150
steps:
  - pick: green cube
  - place: {on: blue cube}
  - pick: red cube
  - place: {on: green cube}
success:
  items:
    green cube: {on: blue cube}
    red cube: {on: green cube}
  undisturbed_m: 0.005
