"""The robot as a server of the Model Context Protocol."""
