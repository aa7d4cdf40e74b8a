# A real myCobot 280 with its adaptive gripper, under a RealSense.
extends: mycobot280
name: mycobot280-kit

arm:
  driver: mycobot280
  params: {port: /dev/ttyACM0, model: m5}  # on a Pi model: {port: /dev/ttyAMA0, model: pi}
  max_speed_rps: 0.7  # its readings are up to 0.2 s behind a setpoint, and the gate allows 0.25 rad

cameras:
  overhead: {driver: realsense}

nodes:
  arm_simulator: {enabled: false}
