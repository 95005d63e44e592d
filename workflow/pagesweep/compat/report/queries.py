from pagesweep.tables.rows import PlanRow as Run
