# A crop bed in a fenced field. Its plants, soil, ground and light are drawn from the seed.
version: 1
start: [-1.0, 0.0, 0.0]
walls:
  - points: [[-3.5, -2.5], [10.0, -2.5], [10.0, 2.5], [-3.5, 2.5], [-3.5, -2.5]]
bed:
  head: [0.0, 0.0, 0.0]
  length_m: 6.0
  width_m: 0.4
