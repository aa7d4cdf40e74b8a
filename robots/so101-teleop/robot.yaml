# The SO-101 kit with its leader. Run `zenrig calibrate arm so101-teleop`, and again with `--leader`.
extends: so101-kit
name: so101-teleop

leader:
  driver: so101
  params:
    port: /dev/ttyACM1
    # calibration: ~/.cache/huggingface/lerobot/calibration/teleoperators/so101_leader/NAME.json

nodes:
  leader:
