-- A database as a shop might have it, with all that ties a dump to its installation.
CREATE ROLE shopkeeper LOGIN;
CREATE ROLE "Night Clerk";
CREATE ROLE auditor;
GRANT "Night Clerk" TO shopkeeper;
ALTER ROLE shopkeeper SET work_mem = '9MB';
CREATE TABLESPACE fast LOCATION '/mnt/fast';
CREATE DATABASE shop OWNER shopkeeper TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US';
ALTER DATABASE shop SET search_path = sales, public;
ALTER DATABASE shop SET temp_buffers = 2000;
ALTER DATABASE shop SET log_statement = 'ddl';
\connect shop
CREATE EXTENSION pg_trgm SCHEMA public;
CREATE EXTENSION citext SCHEMA public;
CREATE SCHEMA sales AUTHORIZATION shopkeeper;
CREATE COLLATION natural_order (provider = icu, locale = 'und-u-kn');
ALTER DEFAULT PRIVILEGES FOR ROLE shopkeeper IN SCHEMA sales GRANT SELECT ON TABLES TO auditor;

CREATE TABLE customer (
    id serial PRIMARY KEY,
    email citext UNIQUE,
    name text,
    shelf text COLLATE natural_order,
    note text COMPRESSION lz4
) TABLESPACE fast;
CREATE INDEX ON customer USING gin (name gin_trgm_ops);
CREATE TABLE purchase (customer integer REFERENCES customer, day date, cents integer)
    PARTITION BY RANGE (day);
CREATE TABLE purchase_2025 PARTITION OF purchase FOR VALUES FROM ('2025-01-01') TO ('2026-01-01');
CREATE TABLE purchase_later PARTITION OF purchase DEFAULT;
CREATE INDEX ON purchase (customer);

INSERT INTO customer (email, name, shelf, note)
SELECT 'c' || n || '@example.org', (ARRAY['anna', 'Zoë', 'émile'])[1 + n % 3], 'shelf ' || n,
    E'it''s; two\nlines \\.'
FROM generate_series(1, 300) n;
INSERT INTO purchase SELECT 1 + n % 300, date '2025-06-01' + n % 400, n FROM generate_series(1, 3000) n;
SELECT lo_from_bytea(4242, convert_to(repeat('receipt ', 9000), 'UTF8'));
CREATE MATERIALIZED VIEW takings AS SELECT sum(cents) AS cents FROM purchase;
CREATE FUNCTION spent(who integer) RETURNS bigint
BEGIN ATOMIC
    SELECT CASE WHEN who > 0 THEN sum(cents) END FROM purchase WHERE customer = who;
END;

ALTER TABLE customer OWNER TO shopkeeper;
ALTER MATERIALIZED VIEW takings OWNER TO shopkeeper;
GRANT SELECT ON purchase TO shopkeeper;
GRANT SELECT, UPDATE (name) ON customer TO "Night Clerk" WITH GRANT OPTION;
GRANT USAGE ON SCHEMA sales TO "Night Clerk";
SET ROLE "Night Clerk";
GRANT SELECT ON customer TO auditor;
RESET ROLE;
ALTER TABLE customer ENABLE ROW LEVEL SECURITY;
CREATE POLICY first_ten ON customer TO auditor USING (id <= 10);
