"""What all layers share: units, the cell columns, steps, metrics, warnings and the record."""
