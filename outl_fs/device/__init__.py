"""Who this device is, and which actor it writes under in each workspace."""
