-- pgbench's rows, but with a filler of hashes: the same in every variant, and not compressible.
ALTER TABLE pgbench_accounts ALTER filler TYPE bytea USING NULL;
INSERT INTO pgbench_branches (bid, bbalance) SELECT bid, 0 FROM generate_series(1, {scale}) AS bid;
INSERT INTO pgbench_tellers (tid, bid, tbalance)
SELECT tid, (tid - 1) / 10 + 1, 0 FROM generate_series(1, {scale} * 10) AS tid;
INSERT INTO pgbench_accounts (aid, bid, abalance, filler)
SELECT aid, (aid - 1) / 100000 + 1, 0,
       (SELECT substr(string_agg(sha512(int8send(aid) || int4send(part)), ''), 1, {filler})
        FROM generate_series(0, ({filler} - 1) / 64) AS part)
FROM (SELECT generate_series(1, {scale}::bigint * 100000) AS aid) AS accounts;
