"""The study file, and the cells and trials that it asks for."""
