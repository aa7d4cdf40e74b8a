"""Photos and labelled datasets on disk, for `zenrig weeds`."""
