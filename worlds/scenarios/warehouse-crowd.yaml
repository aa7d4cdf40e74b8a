# A random goal among ten walking people and a cart. The warehouse has two people of its own.
robot: rover
world: warehouse
people: 8
start: random
steps:
  - go_to: random
