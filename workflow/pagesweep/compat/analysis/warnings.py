from pagesweep.analysis.model import about_rounds
