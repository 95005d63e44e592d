CREATE FUNCTION compiled_for() RETURNS text AS 'page_size' LANGUAGE C;
