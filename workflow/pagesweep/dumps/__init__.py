"""The files that make a user's database: reading them without a server, and restoring them."""
