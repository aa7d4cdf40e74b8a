# A simulated SO-101: five joints, one fixed jaw, and an RGB-D camera above the table.
name: so101
world: tabletop

arm:
  driver: sim
  urdf: arm.urdf
  tool: {rpy_rad: [0, 0, 3.14159265]}
  gripper: {max_width_m: 0.07, finger_length_m: 0.063, fixed_jaw: true}
  home_rad: [-1.5, -0.7, 0.3, 1.5, 0]
  backlash_rad: 0.017
  safety:
    workspace: {low_m: [-0.1, -0.4, 0], high_m: [0.45, 0.4, 0.45]}

cameras:
  overhead: {driver: sim, xyz_m: [0.22, 0, 0.6], looks_at_m: [0.22, 0, 0], up: [-1, 0, 0]}

nodes:
  arm_simulator:
    params: {lag_s: 0.04, full_torque_rad: 0.08, backlash_rad: 0.017}
  overhead: arm_camera
  perception:
  arm:
  mover:
  teacher:
  picker:
  calibrator:
  agent:
