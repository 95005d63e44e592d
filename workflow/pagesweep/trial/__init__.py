"""Running one trial and keeping its record."""
