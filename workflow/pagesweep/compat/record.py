from pagesweep.core.columns import CELL_COLUMNS
from pagesweep.core.steps import LOAD_STEPS, SUM_STEPS
