"""What an agent remembers: turns, facts and sightings."""
