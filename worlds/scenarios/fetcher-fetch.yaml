# From anywhere in the flat, bring a cube from one table to another.
robot: fetcher
start: random
timeout_s: 240
steps:
  - do: bring the red cube from the kitchen to the desk
success:
  items:
    red cube: {on: desk}
  undisturbed_m: 0.005
