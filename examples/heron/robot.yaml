# An arm of your own is a URDF and this file.
#   zenrig up examples/heron
#   zenrig run arm-stack --robot examples/heron
extends: mycobot280  # for its nodes and its camera
name: heron
arm:
  urdf: arm.urdf
  tool: {xyz_m: [0, 0, 0.1]}
  gripper: {max_width_m: 0.06, finger_length_m: 0.055}
  link_radius_m: 0.02
  home_rad: [1.6, 0, 1.7, 1.44, 0]
  safety:
    workspace: {low_m: [-0.15, -0.4, 0], high_m: [0.4, 0.4, 0.45]}
cameras:
  overhead: {xyz_m: [0.22, 0, 0.65], looks_at_m: [0.22, 0, 0]}
