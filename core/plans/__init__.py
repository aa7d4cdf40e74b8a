"""Plans and the schedule that starts them, with no bus, file or clock."""
