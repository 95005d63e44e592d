CREATE TABLE scores (id int PRIMARY KEY, score bigint NOT NULL);
INSERT INTO scores SELECT n, n * 7919::bigint % 100003 FROM generate_series(1, 70000) n;
