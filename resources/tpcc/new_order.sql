\set w random(1, :warehouses)
\set d random(1, 10)
\set c ((random(0, 1023) | random(1, 3000)) + 500) % 3000 + 1
\set seed random(0, 2147483647)
BEGIN;
SELECT new_order(:w, :d, :c, :warehouses, :seed) >= 0 AS valid \gset
\if :valid
COMMIT;
\else
ROLLBACK;
\endif
