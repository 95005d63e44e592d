SELECT count(*) FROM documents WHERE body LIKE '%c0ffee%';
