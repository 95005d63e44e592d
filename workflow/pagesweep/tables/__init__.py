"""The files in `tables/`: the row of each, one writer and one reader."""
