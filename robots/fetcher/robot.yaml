# A simulated rover that carries an SO-101, with an RGB-D camera on a mast above the arm.
extends: so101
name: fetcher
world: flat

body: {length_m: 0.40, width_m: 0.36}

base:
  driver: sim
  wheel_radius_m: 0.05
  track_m: 0.30
  max_speed_mps: 0.8
  max_turn_rps: 1.5

lidar:
  driver: sim
  pose: [0.08, 0.0, 0.0]

imu:
  driver: sim

# The arm reaches 0.26 m from above, so the base must come close. The gate adds the braking distance to these.
safety:
  slow_m: 0.6
  stop_m: 0.05
  latch_m: 0.03  # three times the lidar's noise

arm:
  mount: {xyz_m: [0.13, 0, 0.3]}  # flush with the body's front, and level with the tables
  home_rad: [-1.7, -1.1, 0.6, 1.55, 1.2]  # within the body's outline

cameras:
  overhead: {xyz_m: [0.06, 0, 0.6], looks_at_m: [0.22, 0, 0], up: [1, 0, 0], params: {field_of_view_rad: 1.15}}

nodes:
  simulator:
  lidar:
  imu:
  estimator:
  planner:
  controller:
  routes:
  drive:
  courier:
  calibrator: {enabled: false}
