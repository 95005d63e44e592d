from pagesweep.bench.drive import Load, drive
