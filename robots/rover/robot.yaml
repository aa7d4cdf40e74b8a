# A simulated differential-drive base with a 360° lidar, a gyro and a forward camera.
name: rover
world: apartment

body: {length_m: 0.40, width_m: 0.32}

base:
  driver: sim
  wheel_radius_m: 0.05
  track_m: 0.28
  max_speed_mps: 1.0
  max_turn_rps: 2.0

lidar:
  driver: sim
  pose: [0.08, 0.0, 0.0]

imu:
  driver: sim

camera:
  driver: sim
  pose: [0.18, 0.0, 0.0]
  height_m: 0.25

nodes:
  simulator:
  lidar:
  imu:
  camera:
  tags:
  estimator:
  planner:
  controller:
  routes:
  docker:
  drive:
  agent:
