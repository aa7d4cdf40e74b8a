# A hall of 30 × 18 m with racks, a loading bay and an office. Two people and a cart move about.
version: 1
start: [3.0, 3.0, 0.0]
tag_size_m: 0.24

walls:
  - {points: [[0, 0], [30, 0], [30, 18], [0, 18], [0, 0]], thickness_m: 0.3}
  - points: [[0, 13], [3.4, 13]]
  - points: [[4.4, 13], [5.5, 13], [5.5, 18]]

boxes:
  # Racks, in two blocks with a cross aisle between them.
  - {centre: [12.5, 7.0], size_m: [8, 1.0]}
  - {centre: [12.5, 10.4], size_m: [8, 1.0]}
  - {centre: [13.0, 13.8], size_m: [7, 1.0]}
  - {centre: [15.0, 17.45], size_m: [12, 0.8]}
  - {centre: [23.0, 7.0], size_m: [7, 1.0]}
  - {centre: [22.5, 10.4], size_m: [6, 1.0]}
  - {centre: [23.0, 13.8], size_m: [7, 1.0]}
  # Columns.
  - {centre: [7.5, 4.5], size_m: [0.4, 0.4]}
  - {centre: [15.0, 4.5], size_m: [0.4, 0.4]}
  - {centre: [22.5, 4.5], size_m: [0.4, 0.4]}
  # Pallets.
  - {centre: [19.0, 0.9], size_m: [1.2, 0.8]}
  - {centre: [20.6, 1.0], size_m: [1.2, 0.8], yaw_rad: 0.2}
  - {centre: [28.6, 1.3], size_m: [1.2, 0.8], yaw_rad: 1.1}
  - {centre: [29.2, 16.4], size_m: [0.8, 2.4]}
  - {centre: [0.65, 8.5], size_m: [1.0, 3.0]}   # packing bench
  - {centre: [1.4, 17.4], size_m: [2.0, 0.9]}   # desk

rooms:
  office: {outline: [[0, 13], [5.5, 13], [5.5, 18], [0, 18]]}
  loading bay: {outline: [[22, 0], [30, 0], [30, 5], [22, 5]]}

places:
  charger: [1.0, 2.0, 3.1416]
  packing: [2.0, 8.5, 3.1416]
  aisle a: [12.5, 8.7]
  aisle b: [12.5, 12.1]
  aisle c: [23.0, 8.7]
  aisle d: [23.0, 12.1]
  returns: [27.6, 16.4, 0.0]

tags:
  - {id: 10, pose: [0.15, 2.0, 0.0], height_m: 0.4}
  - {id: 11, pose: [8.5, 7.0, 3.1416], height_m: 0.4}
  - {id: 12, pose: [8.5, 10.4, 3.1416], height_m: 0.4}
  - {id: 13, pose: [16.5, 13.8, 0.0], height_m: 0.4}
  - {id: 14, pose: [19.5, 7.0, 3.1416], height_m: 0.4}
  - {id: 15, pose: [29.85, 8.7, 3.1416], height_m: 0.4}
  - {id: 16, pose: [29.85, 12.1, 3.1416], height_m: 0.4}
  - {id: 17, pose: [25.5, 0.15, 1.5708], height_m: 0.4}
  - {id: 18, pose: [7.3, 4.5, 3.1416], height_m: 0.4}
  - {id: 19, pose: [3.9, 17.85, -1.5708], height_m: 0.4}

obstacles:
  - {route: [[7.0, 8.0], [7.0, 15.8]], speed_mps: 0.8}
  - {route: [[18.6, 5.7], [28.2, 5.7], [28.2, 15.0], [18.6, 15.0]], speed_mps: 1.0, start_s: 5}
  - {route: [[9.0, 1.2], [17.0, 1.2]], radius_m: 0.4, speed_mps: 0.4}
