"""From a server's log to a tape that resources/replay.c plays: entries, calls, steps in order."""
