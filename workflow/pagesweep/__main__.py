"""`python -m pagesweep`."""

from pagesweep.cli import main

main()
