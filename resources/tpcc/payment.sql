\set w random(1, :warehouses)
\set d random(1, 10)
\if :warehouses > 1 AND random(1, 100) > 85
\set home_w (:w - 1 + random(1, :warehouses - 1)) % :warehouses + 1
\set home_d random(1, 10)
\else
\set home_w :w
\set home_d :d
\endif
\set c CASE WHEN random(1, 100) <= 60 THEN 0 ELSE ((random(0, 1023) | random(1, 3000)) + 500) % 3000 + 1 END
\set surname ((random(0, 255) | random(0, 999)) + 170) % 1000
\set cents random(100, 500000)
SELECT payment(:w, :d, :home_w, :home_d, :c, :surname, :cents);
