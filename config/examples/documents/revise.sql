\set id random(1, 20000)
UPDATE documents SET revision = revision + 1 WHERE id = :id;
