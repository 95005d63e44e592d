from pagesweep.report.figures.kinds.clients import Spans as Estimates
