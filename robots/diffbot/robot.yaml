# A home-built base: an Arduino with ros_arduino_bridge, an RPLIDAR A1 and a BNO085.
# No two are alike. Measure the body, count the encoders, and run `zenrig calibrate base`.
# It has no map yet: `zenrig up diffbot --mapping`. To try it without one: `zenrig up diffbot --emulate`.
name: diffbot

body: {length_m: 0.30, width_m: 0.26}

base:
  driver: ros_arduino_bridge
  params: {port: /dev/ttyACM0, counts_per_turn: 1320}  # 11 pulses, 4 edges each, and a 30:1 gearbox
  wheel_radius_m: 0.0325
  track_m: 0.23
  max_speed_mps: 0.25  # if the host dies, the firmware drives on for 2 s
  max_turn_rps: 1.0
  accel_mps2: 0.5
  turn_accel_rps2: 2.5
  brake_mps2: 0.7  # at a stop the firmware lets the motors coast

lidar:
  driver: rplidar_a1
  params: {port: /dev/ttyUSB0}

imu:
  driver: bno085
  params: {port: /dev/serial0}

nodes:
  lidar:
  imu:
  estimator:
  planner:
  controller:
  routes:
  drive:
  agent:
