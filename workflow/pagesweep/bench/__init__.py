"""What a workload measures on, and the two procedures: timed transactions and timed queries."""
