from pagesweep.report.figures.estimate import Span as Estimate
