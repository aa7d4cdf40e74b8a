# A simulated base of the size and speed of Clearpath's Jackal, as the BARN challenge uses it.
name: jackal
world: warehouse

body: {length_m: 0.508, width_m: 0.432}

base:
  driver: sim
  wheel_radius_m: 0.098
  track_m: 0.38
  max_speed_mps: 2.0
  max_turn_rps: 2.0
  accel_mps2: 2.0
  turn_accel_rps2: 6.0
  brake_mps2: 3.0

lidar:
  driver: sim
  pose: [0.12, 0.0, 0.0]
  params: {field_of_view_rad: 4.7124, beams: 720, rate_hz: 20, range_max_m: 10}

# Margins for a machine among things, not for one among people. The gate adds the braking distance to them.
safety:
  slow_m: 0.4
  stop_m: 0.08
  latch_m: 0.03  # three times the lidar's noise
  crawl_mps: 0.2

imu:
  driver: sim

nodes:
  simulator:
  lidar:
  imu:
  estimator:
  planner:
  controller:
  routes:
  drive:
  agent:
