"""What `zenrig doctor` checks. Nothing here moves a robot or powers a motor."""
