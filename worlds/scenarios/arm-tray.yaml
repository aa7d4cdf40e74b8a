# Put two cubes in a tray.
robot: so101
items:
  - {name: red cube, colour: red}
  - {name: blue cube, colour: blue}
  - {name: yellow tray, shape: tray, colour: yellow}
  - {name: distractor, shape: cylinder, colour: purple, size_m: [0.028, 0.028, 0.035]}
timeout_s: 150
steps:
  - pick: red cube
  - place: {on: yellow tray}
  - pick: blue cube
  - place: {on: yellow tray}
success:
  items:
    red cube: {on: yellow tray}
    blue cube: {on: yellow tray}
  undisturbed_m: 0.005
