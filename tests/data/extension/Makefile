MODULES = page_size
EXTENSION = page_size
DATA = page_size--1.sql

PG_CONFIG = pg_config
include $(shell $(PG_CONFIG) --pgxs)
