# Park at a table, take a cube, stow the arm and drive off with it.
robot: fetcher
start: [1.3, 2.0, 3.1416]
items:
  - {name: red cube, colour: red, table: kitchen table}
timeout_s: 90
steps:
  - take: {thing: red cube, source: kitchen table}
  - go_to: [1.5, 2.0]
success: {fails_safely: true}
