"""A hosted agent: its node, and the parts that it is made of."""
