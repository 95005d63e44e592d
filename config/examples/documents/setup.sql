-- Bodies of 0.5 to 6 kB: which of them move to the TOAST table depends on the page size.
CREATE TABLE documents (
    id integer PRIMARY KEY,
    owner integer NOT NULL,
    revision integer NOT NULL DEFAULT 1,
    body text NOT NULL
);

INSERT INTO documents (id, owner, body)
SELECT id, id % 200,
       (SELECT string_agg(md5(id || ':' || word), ' ') FROM generate_series(1, 16 + id % 170) AS word)
FROM generate_series(1, 20000) AS id;

CREATE INDEX ON documents (owner);
