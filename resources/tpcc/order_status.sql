\set w random(1, :warehouses)
\set d random(1, 10)
\set c CASE WHEN random(1, 100) <= 60 THEN 0 ELSE ((random(0, 1023) | random(1, 3000)) + 500) % 3000 + 1 END
\set surname ((random(0, 255) | random(0, 999)) + 170) % 1000
SELECT * FROM order_status(:w, :d, :c, :surname);
