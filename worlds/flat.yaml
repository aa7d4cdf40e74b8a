# A flat of 8 × 5 m with two low tables, for a robot that fetches. Things without a pose are laid out by the seed.
version: 1
start: [4.0, 1.2, 1.5708]

walls:
  - {points: [[0, 0], [8, 0], [8, 5], [0, 5], [0, 0]], thickness_m: 0.2}
  - points: [[3, 0], [3, 2.6]]
  - points: [[3, 3.6], [3, 5]]
  - points: [[5, 0], [5, 1.2]]
  - points: [[5, 2.2], [5, 5]]

boxes:
  - {centre: [1.2, 4.6], size_m: [2.2, 0.6]}                 # counter
  - {centre: [2.6, 0.45], size_m: [0.7, 0.7]}                # fridge
  - {centre: [4.0, 4.7], size_m: [1.2, 0.4]}                 # shoe rack
  - {centre: [7.7, 1.0], size_m: [0.4, 1.4]}                 # bookcase
  - {centre: [5.7, 3.2], size_m: [0.7, 0.7], yaw_rad: 0.5}   # armchair

rooms:
  kitchen: {outline: [[0, 0], [3, 0], [3, 5], [0, 5]]}
  hall: {outline: [[3, 0], [5, 0], [5, 5], [3, 5]]}
  study: {outline: [[5, 0], [8, 0], [8, 5], [5, 5]]}

tables:
  kitchen table:
    pose: [0.35, 2.0, 0]
    size_m: [0.5, 0.7]
    items:
      - {name: red cube, colour: red}
      - {name: green cube, colour: green}
      - {name: yellow cube, colour: yellow}
      - {name: purple cylinder, shape: cylinder, colour: purple, size_m: [0.028, 0.028, 0.035]}
  desk:
    pose: [7.05, 4.65, -1.5708]
    size_m: [0.5, 0.7]
    items:
      - {name: blue cube, colour: blue}
      - {name: orange block, colour: orange, size_m: [0.05, 0.03, 0.025]}
