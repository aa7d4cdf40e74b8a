"""Recording demonstrations, and exporting them."""
