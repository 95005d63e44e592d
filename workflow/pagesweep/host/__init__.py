"""The machine: processes, accounts, scratch folders, memory and counters."""
