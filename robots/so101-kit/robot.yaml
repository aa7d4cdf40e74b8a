# A real SO-101 follower under a RealSense. First run `zenrig calibrate arm so101-kit`.
extends: so101
name: so101-kit

arm:
  driver: so101
  params:
    port: /dev/ttyACM0
    # calibration: ~/.cache/huggingface/lerobot/calibration/robots/so101_follower/NAME.json
  gripper: {speed_mps: 0.08}  # its torque limit caps its speed too

cameras:
  overhead: {driver: realsense}  # or `webcam`; 0.6 m above the table, 0.22 m in front of the arm

nodes:
  arm_simulator: {enabled: false}
