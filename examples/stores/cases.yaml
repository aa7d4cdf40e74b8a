cases:
  - name: bay of bolts
    input: Which bay has the bolts?
    exact: bay 3
    weight: 2
  - name: bay of belts
    input: Where are the belts?
    exact: bay 7
  - name: fuses
    input: Where are the fuses, and how many are there?
    contains_all: [bay 12, 35]
  - name: washers as JSON
    input: Give the record of the washers as JSON.
    json: {bay: 3, count: 800}
  - name: casters
    input: Do we have casters?
    contains: out of stock
    function: judges.py:looked_it_up
  - name: bay of fuses
    input: Which bay has the fuses?
    exact: bay 12
    held_out: true
