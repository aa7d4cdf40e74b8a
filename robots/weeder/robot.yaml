# A simulated weeder: a base that straddles a bed, a gantry with a tine, and a camera that looks down ahead of it.
name: weeder
world: field

body: {length_m: 1.0, width_m: 0.7}

base:
  driver: sim
  wheel_radius_m: 0.1
  track_m: 0.62
  max_speed_mps: 0.6
  max_turn_rps: 1.0

lidar:
  driver: sim
  pose: [0.4, 0.0, 0.0]

imu:
  driver: sim

arm:
  driver: sim
  params: {ticks_per_turn: 8192}  # 0.08 mm
  urdf: arm.urdf
  mount: {xyz_m: [0.1, 0, 0]}
  tine: {radius_m: 0.003, length_m: 0.14}
  home_rad: [0, 0, 0]  # the joints slide, so these and the speeds are in metres
  max_speed_rps: 1.5
  max_accel_rps2: 20
  max_jerk_rps3: 1000
  lag_s: 0.04  # the servos' 0.02 s, and the tick until they take a setpoint
  table_z_m: -0.07  # below the soil, which the tine enters
  safety:
    workspace: {low_m: [-0.16, -0.21, -0.05], high_m: [0.16, 0.21, 0.11]}
    max_tracking_rad: 1.0  # 0.1 m, since it trails by 0.07 m at full speed

cameras:
  down:
    driver: sim
    params: {mount_error_m: 0.001, mount_error_rad: 0.002}  # what a calibration leaves
    xyz_m: [0.38, 0, 0.5]
    looks_at_m: [0.38, 0, 0]
    up: [1, 0, 0]

weeding:
  camera: down
  aim: stem
  finder: {green_floor: 50, speck_percent: 0, fill_percent: 0, min_neighbours: 8}  # thin grass, but no straw
  model: model.json  # it knows only the simulator's plants

nodes:
  simulator:
  arm_simulator:
    params: {lag_s: 0.02, backlash_rad: 0.002, gravity_share: 1}
  lidar:
  imu:
  down: {use: arm_camera, params: {stream_hz: 30}}
  spotter:
  tracker:
  weeder:
  drive:
  arm:
  mover:
  agent:
