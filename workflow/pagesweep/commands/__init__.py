"""What the commands do that run, watch and open a study."""
