# zenrig up examples/wall_follower
extends: rover
name: follower
nodes:
  follower:
    use: follower.py
    params: {distance_m: 0.45}
