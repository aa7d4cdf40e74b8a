# Push a cube onto a mat, without lifting it.
robot: so101
items:
  - {name: red cube, colour: red, room_m: 0.025}
  - {name: green mat, shape: mat, colour: green}
  - {name: distractor, shape: cylinder, colour: purple, size_m: [0.028, 0.028, 0.035]}
timeout_s: 120
steps:
  - push: {thing: red cube, to: green mat}
success:
  items:
    red cube: {on: green mat, pushed: true}
  undisturbed_m: 0.005
