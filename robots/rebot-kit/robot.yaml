# A real reBot B601-RS under a RealSense. It has no brakes: without power it falls.
extends: rebot
name: rebot-kit

arm:
  driver: rebot
  params: {port: can0}  # with a serial adapter: {interface: slcan, port: /dev/ttyACM0}
  gripper: {max_force_n: 40, speed_mps: 0.08}  # much less would not overcome the motor's own friction
  max_speed_rps: 0.7  # it is heavy, and strong
  lag_s: 0.07  # kd / kp

cameras:
  overhead: {driver: realsense}

nodes:
  arm_simulator:  # for --emulate: about the real weight, which the driver has to carry
    enabled: false
    params: {gravity_share: 0, density_kgpm3: 1600}
