from pathlib import Path

import pandas as pd

from pagesweep.core.columns import CELL, CONDITIONS
from pagesweep.tables.files import write_rows
from pagesweep.tables.rows import COLUMNS


def write_table(tables: Path, name: str, frame: pd.DataFrame) -> None:
    frame = frame.reindex(columns=COLUMNS[name]).astype(object)
    write_rows(tables, name, frame.where(frame.notna(), None).itertuples(index=False, name=None))
