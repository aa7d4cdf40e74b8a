# From anywhere in the flat, bring a cube from one table to another.
robot: fetcher
start: random
timeout_s: 240
steps:
  - fetch: {thing: red cube, source: kitchen, to: desk}
success:
  items:
    red cube: {on: desk}
  undisturbed_m: 0.005
