# Plug a charger in: take it out of a loose holder, and seat it in a port with 1 mm of clearance.
robot: so101-learner
changes:
  nodes: {expert: {}}
  cameras:
    wrist: {xyz_m: [0.015, 0.055, -0.04], looks_at_m: [0.015, 0, 0.03]}  # low enough to see the pin
items:
  - name: charger
    shape: plug
    colour: orange
    stands_in: holder
    patch: {low: [0.17, -0.11, -0.4], high: [0.23, -0.05, 0.4]}
  - {name: holder, shape: port, colour: green, clearance_m: 0.005}
  - name: port
    shape: port
    colour: blue
    clearance_m: 0.001
    patch: {low: [0.17, 0.02, -0.4], high: [0.23, 0.08, 0.4]}
timeout_s: 30
steps:
  - demonstrate: {item: charger, into: port}
success:
  items:
    charger: {seated_in: port}
