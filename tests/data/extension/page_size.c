/* Answers with the sizes that it was compiled for. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"

PG_MODULE_MAGIC;
PG_FUNCTION_INFO_V1(compiled_for);

Datum
compiled_for(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(psprintf("%d %d %d", BLCKSZ, XLOG_BLCKSZ, RELSEG_SIZE)));
}
