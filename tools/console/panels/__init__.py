"""The console's panels. `pages.py` says which page shows which."""
