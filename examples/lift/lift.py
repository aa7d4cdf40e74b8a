"""Lifts the red cube with an SO-101, whose hand has one fixed jaw. Every constant is wrong.

zenrig practice --search --program examples/lift/lift.py --scenario so101-lift
"""

import math

AHEAD_M = tunable(0.02, low=-0.03, high=0.03)  # added to where the camera sees the cube
LEFT_M = tunable(-0.02, low=-0.03, high=0.03)
OPENING_M = tunable(0.02, low=0.01, high=0.07)
HOVER_M = tunable(0.11, low=0.02, high=0.12)  # heights are the fingertips', over the cube's middle
TWIST_RAD = tunable(0.5, low=-0.7, high=0.7)  # from square with the cube
ASIDE_M = tunable(0.0, low=0.0, high=0.05)  # from the cube's middle to the fixed jaw
GRIP_M = tunable(0.03, low=-0.01, high=0.04)
LIFT_M = tunable(0.01, low=0.0, high=0.12)

cube = locate("red cube").block
x, y, z = cube.centre_m
x, y = x + AHEAD_M, y + LEFT_M

open(OPENING_M)
hand = move([x, y, z + HOVER_M])

askew_rad = math.atan2(hand.across[1], hand.across[0]) - cube.yaw_rad + TWIST_RAD
hand = turn((askew_rad + math.pi / 4) % (math.pi / 2) - math.pi / 4)  # to the nearest pair of sides
move_by([-ASIDE_M * hand.across[0], -ASIDE_M * hand.across[1], 0])

move_by([0, 0, GRIP_M - HOVER_M])
close()
move([x, y, z + LIFT_M], down=False)
