"""The definitions. Every module here is read, so a new axis needs no line elsewhere."""
