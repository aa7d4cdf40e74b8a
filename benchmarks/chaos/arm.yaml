# Lift a cube, carry it high over the table and put it down.
robot: so101
items:
  - {name: red cube, colour: red}
  - {name: mat, shape: mat, colour: blue}
timeout_s: 60
steps:
  - pick: red cube
  - place: {on: mat}
success: {fails_safely: true}
