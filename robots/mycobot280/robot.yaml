# A simulated myCobot 280 with a two-finger gripper, and an RGB-D camera above the table.
name: mycobot280
world: tabletop

arm:
  driver: sim
  urdf: arm.urdf
  tool: {xyz_m: [0, 0, 0.095]}
  gripper: {max_width_m: 0.045, finger_length_m: 0.049}
  home_rad: [1.4, 0.3, -1.5, -0.37, 0, 0]
  backlash_rad: 0.008
  safety:
    workspace: {low_m: [-0.2, -0.35, 0], high_m: [0.35, 0.35, 0.45]}

cameras:
  overhead: {driver: sim, xyz_m: [0.19, 0, 0.6], looks_at_m: [0.19, 0, 0], up: [-1, 0, 0]}

nodes:
  arm_simulator:
    params: {lag_s: 0.05, full_torque_rad: 0.06, backlash_rad: 0.008}
  overhead: arm_camera
  perception:
  arm:
  mover:
  teacher:
  picker:
  calibrator:
  agent:
