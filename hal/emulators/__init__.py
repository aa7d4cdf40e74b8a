"""What each real device says on its wire, given what the simulator lets it sense."""
