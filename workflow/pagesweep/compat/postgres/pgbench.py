from pagesweep.postgres.latencies import Latencies
from pagesweep.postgres.pgbench import PgbenchRun as Run
