-- The population of clause 4.3.3, for tpcc.warehouses. Each "random" value is a hash of its row's
-- number `k` and its column's `salt`, so every variant gets the same rows in the same order.
CREATE SCHEMA loading;
SET LOCAL search_path = public, loading;
SET LOCAL jit = off;

CREATE FUNCTION loading.pick(k bigint, salt integer, low integer, high integer) RETURNS integer
LANGUAGE sql IMMUTABLE
RETURN low + (hashint8extended(k, salt) & 2147483647)::integer % (high - low + 1);

-- Strings are cut from a megabyte of letters and digits, which the planner fetches as a constant.
CREATE TABLE loading.pool AS
SELECT convert_to(string_agg(translate(encode(sha384(int4send(n)), 'base64'), '+/', 'aZ'), ''
                             ORDER BY n), 'UTF8') AS bytes
FROM generate_series(1, 16000) n;
CREATE FUNCTION loading.whole_pool() RETURNS bytea LANGUAGE sql IMMUTABLE
RETURN (SELECT bytes || ''::bytea FROM pool);
CREATE FUNCTION loading.letters(k bigint, salt integer, size integer) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN encode(substr(whole_pool(), pick(k, salt, 1, 1000000), size), 'escape');
CREATE FUNCTION loading.letters(k bigint, salt integer, low integer, high integer) RETURNS text
LANGUAGE sql IMMUTABLE
RETURN letters(k, salt, pick(k, -salt, low, high));

CREATE FUNCTION loading.digits(k bigint, salt integer) RETURNS text LANGUAGE sql IMMUTABLE
RETURN substr(pick(k, salt, 10000, 19999)::text, 2);
-- One in ten holds the word ORIGINAL.
CREATE FUNCTION loading.branded(k bigint, salt integer) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN pick(k, salt + 1, 1, 10) > 1 THEN letters(k, salt, 26, 50)
            ELSE overlay(letters(k, salt, 26, 50) PLACING 'ORIGINAL' FROM pick(k, salt + 2, 1, 19)) END;

INSERT INTO item
SELECT i, pick(i, 1, 1, 10000), pick(i, 2, 100, 10000) * 0.01, letters(i, 3, 14, 24), branded(i, 4)
FROM generate_series(1, 100000) i;

DO $$
DECLARE
    loaded CONSTANT timestamp := '2000-01-01';
    base bigint;
BEGIN
    FOR w IN 1..current_setting('tpcc.warehouses')::integer LOOP
        base := w * 1000000::bigint;

        INSERT INTO warehouse
        VALUES (w, 300000, pick(w, 10, 0, 2000) * 0.0001, letters(w, 11, 6, 10),
                letters(w, 12, 10, 20), letters(w, 13, 10, 20), letters(w, 14, 10, 20),
                letters(w, 15, 2), digits(w, 16) || '11111');

        INSERT INTO district
        SELECT w, d, 3001, 30000, pick(k, 20, 0, 2000) * 0.0001, letters(k, 21, 6, 10),
            letters(k, 22, 10, 20), letters(k, 23, 10, 20), letters(k, 24, 10, 20),
            letters(k, 25, 2), digits(k, 26) || '11111'
        FROM generate_series(1, 10) d, LATERAL (SELECT base + d AS k) row_key;

        INSERT INTO stock
        SELECT w, k - base, pick(k, 30, 10, 100), 0, 0, 0, letters(k, 31, 24), letters(k, 32, 24),
            letters(k, 33, 24), letters(k, 34, 24), letters(k, 35, 24), letters(k, 36, 24),
            letters(k, 37, 24), letters(k, 38, 24), letters(k, 39, 24), letters(k, 40, 24),
            branded(k, 41)
        FROM generate_series(base + 1, base + 100000) k;

        -- NURand's constant for surnames is 100 here and 170 in the run, as clause 2.1.6.1 allows.
        INSERT INTO customer
        SELECT w, n / 3000 + 1, n % 3000 + 1, 1, loaded, 0, -10, 10, 50000,
            pick(k, 50, 0, 5000) * 0.0001, CASE pick(k, 51, 1, 10) WHEN 1 THEN 'BC' ELSE 'GC' END,
            letters(k, 52, 8, 16), 'OE',
            last_name(CASE WHEN n % 3000 < 1000 THEN n % 3000
                           ELSE ((pick(k, 53, 0, 255) | pick(k, 54, 0, 999)) + 100) % 1000 END),
            letters(k, 55, 10, 20), letters(k, 56, 10, 20), letters(k, 57, 10, 20),
            letters(k, 58, 2), digits(k, 59) || '11111',
            digits(k, 60) || digits(k, 61) || digits(k, 62) || digits(k, 63),
            letters(k, 64, 300, 500)
        FROM generate_series(0, 29999) n, LATERAL (SELECT base + n AS k) row_key;

        INSERT INTO history
        SELECT w, n / 3000 + 1, n % 3000 + 1, w, n / 3000 + 1, loaded, 10, letters(base + n, 70, 12, 24)
        FROM generate_series(0, 29999) n;

        -- Each customer has one order, and a district's last 900 are not yet delivered.
        INSERT INTO orders
        SELECT w, n / 3000 + 1, n % 3000 + 1, c, loaded,
            CASE WHEN n % 3000 < 2100 THEN pick(base + n, 81, 1, 10) END, pick(base + n, 82, 5, 15), 1
        FROM (SELECT m % 3000 + 1 AS c,
                  row_number() OVER (ORDER BY m / 3000, hashint8extended(base + m, 80), m) - 1 AS n
              FROM generate_series(0, 29999) m) shuffled;

        INSERT INTO new_order
        SELECT w, n / 900 + 1, n % 900 + 2101 FROM generate_series(0, 8999) n;

        INSERT INTO order_line
        SELECT w, n / 3000 + 1, n % 3000 + 1, line, pick(k, 90, 1, 100000), w,
            CASE WHEN n % 3000 < 2100 THEN loaded END, 5,
            CASE WHEN n % 3000 < 2100 THEN 0 ELSE pick(k, 91, 1, 999999) * 0.01 END,
            letters(k, 92, 24)
        FROM (SELECT n, generate_series(1, pick(base + n, 82, 5, 15)) AS line
              FROM generate_series(0, 29999) n) lines,
            LATERAL (SELECT base + n * 16 + line AS k) row_key;
    END LOOP;
END $$;

DROP SCHEMA loading CASCADE;
