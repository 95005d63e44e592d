from pagesweep.report.findings import Statement as Claim
from pagesweep.report.query_findings import MOST_NAMED, MOST_TIMEOUTS
