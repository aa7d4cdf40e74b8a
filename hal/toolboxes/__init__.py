"""The toolboxes that come with a hosted agent. Their calls block, and run off the node's loop."""
