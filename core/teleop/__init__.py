"""From a person's hands to commands: a gamepad, and a leader arm."""
