# A simulated reBot B601-RS, and an RGB-D camera above the table.
name: rebot
world: tabletop

arm:
  driver: sim
  params: {ticks_per_turn: 16384}
  urdf: arm.urdf
  tool: {rpy_rad: [1.57079633, 0, 1.57079633]}
  gripper: {max_width_m: 0.09, finger_length_m: 0.07, finger_width_m: 0.02, finger_thickness_m: 0.01}
  home_rad: [1.2, 0.8, 0.9, -1.2, 0, 0]
  safety:
    workspace: {low_m: [-0.2, -0.6, 0], high_m: [0.7, 0.6, 0.7]}

cameras:
  overhead: {driver: sim, xyz_m: [0.33, 0, 0.8], looks_at_m: [0.33, 0, 0], up: [-1, 0, 0]}

nodes:
  arm_simulator:
    params: {lag_s: 0.06, full_torque_rad: 0.24, backlash_rad: 0.003, gravity_share: 0.9, density_kgpm3: 1200}
  overhead: arm_camera
  perception:
  arm:
  mover:
  teacher:
  picker:
  calibrator:
  agent:
