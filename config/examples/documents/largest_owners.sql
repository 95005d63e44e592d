SELECT owner, count(*), sum(length(body)) AS characters
FROM documents
WHERE owner < 20
GROUP BY owner
ORDER BY characters DESC;
