# A Waveshare UGV Rover with its D500 lidar, an LD19, and the IMU on its board.
# It has no map yet: `zenrig up ugv --mapping`. To try it without one: `zenrig up ugv --emulate`.
name: ugv

body: {length_m: 0.253, width_m: 0.231}

base:
  driver: waveshare
  params: {port: /dev/ttyAMA0, model: rover}  # a Pi 5's GPIO; /dev/serial0 on a Pi 4, /dev/ttyTHS1 on a Jetson
  wheel_radius_m: 0.04
  track_m: 0.172  # its wheels skid in a turn, so `zenrig calibrate base` finds a wider one
  max_speed_mps: 0.35
  max_turn_rps: 1.2
  accel_mps2: 0.6
  turn_accel_rps2: 3.0
  brake_mps2: 1.0

lidar:
  driver: ld19
  params: {port: /dev/ttyACM0}
  pose: [0.04, 0.0, 1.5708]
  self_mask: [{from_rad: 2.356, to_rad: 3.927}]  # the pan-tilt head; without one, remove this

imu:
  driver: waveshare

nodes:
  lidar:
  imu:
  estimator:
  planner:
  controller:
  routes:
  drive:
  agent:
