# The table of the lift task: a cube, and something else to leave alone.
version: 1
items:
  - {name: red cube, colour: red}
  - {name: distractor, shape: cylinder, colour: purple, size_m: [0.028, 0.028, 0.035]}
