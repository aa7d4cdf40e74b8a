# A table for any arm. An item without a pose is put within the arm's reach, by the seed.
version: 1
items:
  - {name: red cube, colour: red}
  - {name: green cube, colour: green}
  - {name: blue cube, colour: blue}
  - {name: tray, shape: tray, colour: yellow, size_m: [0.11, 0.09, 0.02]}
