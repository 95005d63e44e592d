from pagesweep.analysis.model import SeenPlan as Plan
from pagesweep.core.columns import CellColumns as Cell
from pagesweep.core.grids import Item, Key, grouped
from pagesweep.core.metrics import TIMES
from pagesweep.core.steps import is_query
from pagesweep.tables.rows import TrialRow as Trial
