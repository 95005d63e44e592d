from pagesweep.workloads.base import Needs as Estimate
