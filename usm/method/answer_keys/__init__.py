"""Learning from answer keys: finding the equations that give each key."""
