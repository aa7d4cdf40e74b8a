"""One module per process: thin wiring of topics to core and hal."""
