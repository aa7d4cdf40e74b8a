# A flat of 12 × 8 m: five rooms off a hall. Lengths are in metres and angles in radians.
version: 1
start: [2.6, 2.2, 0.0]

walls:
  - {points: [[0, 0], [12, 0], [12, 6.5], [9.5, 6.5], [9.5, 8], [0, 8], [0, 0]], thickness_m: 0.2}
  # Living room: doors to the hall and the kitchen.
  - points: [[5.5, 0], [5.5, 3.5]]
  - points: [[5.5, 4.4], [5.5, 4.8], [2.9, 4.8]]
  - points: [[2.0, 4.8], [0, 4.8]]
  # The hall's south side: doors to the bedroom and the study.
  - points: [[5.5, 3.2], [6.1, 3.2]]
  - points: [[6.95, 3.2], [9.7, 3.2]]
  - points: [[10.55, 3.2], [12, 3.2]]
  - points: [[9.2, 0], [9.2, 3.2]]
  # Its north side: doors to the kitchen and the bathroom.
  - points: [[5.5, 4.8], [5.7, 4.8]]
  - points: [[6.6, 4.8], [7.6, 4.8]]
  - points: [[8.4, 4.8], [9.5, 4.8], [9.5, 6.5]]
  - points: [[7.0, 4.8], [7.0, 8]]

boxes:
  - {centre: [0.55, 2.3], size_m: [0.9, 2.2]}                # sofa
  - {centre: [2.8, 0.3], size_m: [1.8, 0.4]}                 # sideboard
  - {centre: [4.6, 0.9], size_m: [0.8, 0.8], yaw_rad: 0.6}   # armchair
  - {centre: [4.0, 4.6], size_m: [1.2, 0.3]}                 # bookcase
  - {centre: [2.1, 7.6], size_m: [4.0, 0.6]}                 # kitchen counters
  - {centre: [0.4, 6.5], size_m: [0.6, 1.6]}
  - {centre: [6.6, 7.55], size_m: [0.7, 0.7]}                # fridge
  - {centre: [4.3, 5.25], size_m: [1.2, 0.8]}                # dining table
  - {centre: [8.15, 0.85], size_m: [2.0, 1.5]}               # bed
  - {centre: [5.85, 0.9], size_m: [0.6, 1.6]}                # wardrobe
  - {centre: [11.1, 0.45], size_m: [1.6, 0.7]}               # desk
  - {centre: [9.45, 1.3], size_m: [0.4, 1.0]}                # filing cabinet
  - {centre: [8.225, 7.55], size_m: [2.35, 0.7]}             # bath
  - {centre: [9.2, 5.7], size_m: [0.5, 0.6]}                 # basin
  - {centre: [11.7, 5.7], size_m: [0.4, 1.4]}                # shoe rack

rooms:
  living room: {outline: [[0, 0], [5.5, 0], [5.5, 4.8], [0, 4.8]]}
  kitchen: {outline: [[0, 4.8], [7, 4.8], [7, 8], [0, 8]]}
  hall: {outline: [[5.5, 3.2], [12, 3.2], [12, 6.5], [9.5, 6.5], [9.5, 4.8], [5.5, 4.8]]}
  bedroom: {outline: [[5.5, 0], [9.2, 0], [9.2, 3.2], [5.5, 3.2]]}
  study: {outline: [[9.2, 0], [12, 0], [12, 3.2], [9.2, 3.2]]}
  bathroom: {outline: [[7, 4.8], [9.5, 4.8], [9.5, 8], [7, 8]]}

places:
  dock: [0.8, 4.1, 3.1416]
  fridge: [6.3, 6.5, 1.5708]
  front door: [10.5, 5.7, 1.5708]

tags:
  - {id: 0, pose: [5.45, 2.5, 3.1416]}
  - {id: 1, pose: [0.1, 4.1, 0.0]}
  - {id: 2, pose: [5.1, 7.9, -1.5708]}
  - {id: 3, pose: [2.4, 7.3, -1.5708]}
  - {id: 4, pose: [11.9, 4.0, 3.1416]}
  - {id: 5, pose: [8.2, 3.25, 1.5708]}
  - {id: 6, pose: [6.65, 0.1, 1.5708]}
  - {id: 7, pose: [11.9, 1.9, 3.1416]}
  - {id: 8, pose: [8.0, 7.2, -1.5708]}
