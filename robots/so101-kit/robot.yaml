# A real SO-101 follower under a RealSense. Run `zenrig calibrate arm so101-kit` first.
extends: so101
name: so101-kit

arm:
  driver: so101
  params:
    port: /dev/ttyACM0
    # calibration: ~/.cache/huggingface/lerobot/calibration/robots/so101_follower/NAME.json
  gripper: {speed_mps: 0.08}  # its torque limit caps its speed too

nodes:
  arm_simulator: {enabled: false}
