\set id random(1, 20000)
SELECT body FROM documents WHERE id = :id;
