SELECT id, score FROM scores WHERE id <= :rows ORDER BY score LIMIT :top;
