from pagesweep.report.findings import Statement as Claim
