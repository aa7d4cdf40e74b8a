name: bench
world: apartment
body: {length_m: 0.4, width_m: 0.3}
base: {driver: sim, wheel_radius_m: 0.05, track_m: 0.3, max_speed_mps: 1, max_turn_rps: 1}
lidar: {driver: sim}
nodes:
  ping: over_zenrig.py:Ping
  pong: over_zenrig.py:Pong
