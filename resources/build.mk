# Builds and installs the parts of PostgreSQL that a study uses. Runs at the root of its tree.
SERVER_PARTS = src/include src/timezone src/backend/snowball src/backend/utils/mb/conversion_procs \
	src/pl/plpgsql $(addprefix contrib/,$(EXTRA_CONTRIB))
PROGRAMS = src/bin/initdb src/bin/pgbench src/bin/psql src/bin/pg_dump
ifneq ($(shell grep -E '^with_llvm[[:space:]]*=[[:space:]]*yes' src/Makefile.global),)
SERVER_PARTS += src/backend/jit/llvm
endif
INSTALLED = src/backend src/interfaces/libpq $(SERVER_PARTS) $(PROGRAMS)

.PHONY: all headers src/port src/common src/fe_utils $(INSTALLED)
all: $(INSTALLED)

headers:
	$(MAKE) -C src/backend generated-headers
src/port src/common src/fe_utils:
	$(MAKE) -C $@ all
$(INSTALLED):
	$(MAKE) -C $@ install

src/port: headers
src/common: src/port
src/backend src/interfaces/libpq: src/common
src/fe_utils: src/interfaces/libpq
$(PROGRAMS): src/fe_utils
$(SERVER_PARTS): src/backend src/fe_utils
