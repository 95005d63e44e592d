from pagesweep.postgres.pgbench import PgbenchRun as Run
