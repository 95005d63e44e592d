/*
 * Preloaded into a trial's server: counts each client statement of the timed run, and keeps a
 * plan of it. postgres/tally.py makes the shared file and reads it.
 *
 * A time is that of pg_stat_statements' total_exec_time. Unlike that module, this one also times
 * commits and keeps plans, knows a statement by its text and not by OIDs, and takes no lock: a
 * session counts by itself, and adds its counts up as it ends.
 *
 * One copy serves all page sizes of a source, so nothing here may depend on them.
 */
#include "postgres.h"

#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "access/xact.h"
#include "commands/explain.h"
#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"
#endif
#include "common/hashfn.h"
#include "executor/executor.h"
#include "executor/instrument.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "tcop/pquery.h"
#include "tcop/utility.h"

PG_MODULE_MAGIC;

#define SLOTS 8192				/* half of them are used */
#define ROOM (32 << 20)			/* for texts, and as much for plans */
#define LONGEST (1 << 20)		/* of either */
#define OTHERS 0				/* the slot of all that find none */
#define COMMITS 1
#define TEMPLATE1 1				/* the database of the sessions that watch a trial */
#define SETTLED 7				/* by this call, a prepared statement has its lasting plan */

enum { CALLS, ROWS, NANOSECONDS, SQUARES, MISSES, WAL, COUNTS };

typedef uint64 Stored;			/* offset << 32 | length; 0 for nothing */

typedef struct
{
	uint64		key;
	Stored		text;
	Stored		plan;
	uint64		planned_at;		/* the call of a session whose plan that is */
	double		counts[COUNTS];
} Slot;

typedef struct
{
	uint64		used;
	char		bytes[ROOM];
} Shelf;

typedef struct
{
	uint64		counting;
	uint64		used;
	Slot		slots[SLOTS];
	Shelf		texts;
	Shelf		plans;
} Shared;

typedef struct
{
	double		time;
	double		misses;
	double		wal;
} Reading;

static Shared *shared;
static double counts[SLOTS][COUNTS];	/* of this session */
static int	touched[SLOTS];
static int	touched_count;
static bool is_touched[SLOTS];
static int	depth;				/* what a function or a trigger runs is part of its statement */
static QueryDesc *last_run;
static int	last_slot;
static double last_time;
static bool committing;
static Reading before_commit;

static ExecutorRun_hook_type next_run;
static ExecutorFinish_hook_type next_finish;
static ProcessUtility_hook_type next_utility;

#define GET(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define PUT(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_fetch_add(&(place), value, __ATOMIC_RELAXED)
#define SWAP(place, old, new) \
	__atomic_compare_exchange(&(place), &(old), &(new), false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE)
#define NESTED(call) \
	do { depth++; PG_TRY(); { call; } PG_FINALLY(); { depth--; } PG_END_TRY(); } while (0)

static Stored
store(Shelf *shelf, const char *text, uint64 length)
{
	uint64		offset = length > LONGEST ? ROOM : ADD(shelf->used, length);

	if (offset + length > ROOM)
		return 0;
	memcpy(shelf->bytes + offset, text, length);
	return offset << 32 | length;
}

static bool
in_word(unsigned char c)
{
	return (unsigned) ((c | 32) - 'a') < 26 || (unsigned) (c - '0') < 10 || c == '_' || c > 127;
}

static const char *
past(const char *at, const char *end, const char *mark, size_t length)
{
	const char *found = memmem(at, end - at, mark, length);

	return found ? found + length : end;
}

/* The end of the string, number or comment that begins at `at`; or `at`, if none does. */
static const char *
past_constant(const char *text, const char *at, const char *end)
{
	bool		in_name = at > text && (in_word(at[-1]) || at[-1] == '$');
	char		next = at + 1 < end ? at[1] : 0;
	const char *tag = at;
	bool		escapes;

	switch (*at)
	{
		case '\'':
			escapes = in_name && (at[-1] | 32) == 'e' && (at - 1 == text || !in_word(at[-2]));
			for (at++; at < end && (*at != '\'' || (at + 1 < end && at[1] == '\'')); at++)
				at += *at == '\'' || (escapes && *at == '\\');
			return Min(at + 1, end);
		case '-':
			return next == '-' ? past(at, end, "\n", 1) : at;
		case '/':
			return next == '*' ? past(at + 2, end, "*/", 2) : at;
		case '$':
			if (in_name || (next >= '0' && next <= '9'))
				return at;
			at = past(at + 1, end, "$", 1);
			return past(at, end, tag, at - tag);
		case '"':
			return at;
		default:
			while (!in_name && at < end && (in_word(*at) || *at == '.'))
				at++;
			return at;
	}
}

/* A hash of the text between its constants. Never 0. */
static uint64
key_of(const char *text, const char *end)
{
	uint64		key = 0;
	const char *from = text;
	const char *at = text;

	while (at < end && (at += strcspn(at, "0123456789'\"$-/")) < end)
	{
		const char *after = past_constant(text, at, end);

		if (after == at)
			at = *at == '"' ? past(at + 1, end, "\"", 1) : at + 1;
		else
		{
			key = hash_bytes_extended((const unsigned char *) from, at - from, key);
			from = at = after;
		}
	}
	return hash_bytes_extended((const unsigned char *) from, end - from, key) | 1;
}

static int
slot_of_text(const char *text, uint64 length)
{
	/* A prepared statement has the same bytes each time, and need not be read again. */
	static int	by_length[1024];
	int		   *recent = &by_length[length % lengthof(by_length)];
	Stored		known = GET(shared->slots[*recent].text);
	uint64		key;

	if ((uint32) known == length && !memcmp(shared->texts.bytes + (known >> 32), text, length))
		return *recent;
	key = key_of(text, text + length);
	for (uint64 probe = key >> 1;; probe++)
	{
		int			number = COMMITS + 1 + probe % (SLOTS - COMMITS - 1);
		Slot	   *slot = &shared->slots[number];
		uint64		found = GET(slot->key);

		if (!found && GET(shared->used) >= SLOTS / 2)
			return OTHERS;
		if (!found && SWAP(slot->key, found, key))
		{
			ADD(shared->used, 1);
			PUT(slot->text, store(&shared->texts, text, length));
			found = key;
		}
		if (found == key)
			return *recent = number;
	}
}

static int
slot_of(const PlannedStmt *statement, const char *source)
{
	const char *text = source + Max(0, statement->stmt_location);
	bool		bounded = statement->stmt_location >= 0 && statement->stmt_len > 0;

	return slot_of_text(text, bounded ? strnlen(text, statement->stmt_len) : strlen(text));
}

static void
add_up(int code, Datum unused)
{
	for (int n = 0; n < touched_count; n++)
		for (int which = 0; which < COUNTS; which++)
		{
			double	   *total = &shared->slots[touched[n]].counts[which];
			double		old = *total;
			double		new;

			do
				new = old + counts[touched[n]][which];
			while (!SWAP(*total, old, new));
		}
}

static Reading
reading(void)
{
	struct timespec now;

	/* Through the C library, so that own_time.c leaves the pauses out. */
	clock_gettime(CLOCK_MONOTONIC, &now);
	return (Reading) {1e9 * now.tv_sec + now.tv_nsec,
					  pgBufferUsage.shared_blks_read, pgWalUsage.wal_bytes};
}

/* `earlier` is the time that this call has taken already. Returns its time up to now. */
static double
count(int slot, Reading began, bool is_call, uint64 rows, double earlier)
{
	Reading		now = reading();
	double	   *own = counts[slot];
	double		time = now.time - began.time;

	if (!is_touched[slot])
	{
		if (!touched_count)		/* it runs before the session leaves pg_stat_activity */
			on_shmem_exit(add_up, 0);
		is_touched[slot] = true;
		touched[touched_count++] = slot;
	}
	own[CALLS] += is_call;
	own[ROWS] += rows;
	own[NANOSECONDS] += time;
	own[SQUARES] += time * (time + 2 * earlier);
	own[MISSES] += now.misses - began.misses;
	own[WAL] += now.wal - began.wal;
	return earlier + time;
}

static bool
is_counting(void)
{
	return !depth && GET(shared->counting) && MyDatabaseId != TEMPLATE1;
}

static void
explain(QueryDesc *query, Slot *slot)
{
	MemoryContext outer = MemoryContextSwitchTo(query->estate->es_query_cxt);
	ExplainState *state = NewExplainState();

	state->format = EXPLAIN_FORMAT_JSON;
	ExplainBeginOutput(state);
	ExplainOpenGroup("Query", NULL, true, state);
	ExplainPrintPlan(state, query);
	ExplainCloseGroup("Query", NULL, true, state);
	ExplainEndOutput(state);
	PUT(slot->plan, store(&shared->plans, state->str->data, state->str->len));
	MemoryContextSwitchTo(outer);
}

/* Twice in a trial at most, whatever the number of sessions. */
static void
keep_plan(QueryDesc *query, int number)
{
	Slot	   *slot = &shared->slots[number];
	uint64		call = counts[number][CALLS];
	uint64		kept;

	if (number == OTHERS || (call != 1 && (call != SETTLED || !query->params)))
		return;
	kept = GET(slot->planned_at);
	if (kept < call && SWAP(slot->planned_at, kept, call))
		NESTED(explain(query, slot));
}

#if PG_VERSION_NUM >= 180000
#define RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 most
#define RUN_ARGUMENTS query, direction, most
#else
#define RUN_PARAMETERS QueryDesc *query, ScanDirection direction, uint64 most, bool once
#define RUN_ARGUMENTS query, direction, most, once
#endif

static void
run_nested(RUN_PARAMETERS)
{
	NESTED(next_run(RUN_ARGUMENTS));
}

static void
run(RUN_PARAMETERS)
{
	/* A client may fetch in several runs, and a rule may add statements. */
	bool		is_call = !query->already_executed && query->plannedstmt->canSetTag;
	Reading		began;

	if (!depth)
		last_run = NULL;
	/* The planner and deferred triggers run queries too, but in no portal of the client's. */
	if (!is_counting() || !ActivePortal || ActivePortal->sourceText != query->sourceText)
	{
		run_nested(RUN_ARGUMENTS);
		return;
	}
	last_slot = slot_of(query->plannedstmt, query->sourceText);
	began = reading();
	run_nested(RUN_ARGUMENTS);
	last_time = count(last_slot, began, is_call, query->estate->es_processed, 0);
	if (query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE)
		last_run = query;
	if (is_call)
		keep_plan(query, last_slot);
}

/* Here a statement that writes fires its AFTER triggers, and checks its foreign keys. */
static void
finish(QueryDesc *query)
{
	bool		counted = !depth && query == last_run;
	Reading		began = counted ? reading() : (Reading) {0};

	NESTED(next_finish(query));
	if (counted)
		count(last_slot, began, false, 0, last_time);
	if (!depth)
		last_run = NULL;
}

/* -1 for one that is not counted. */
static int
slot_of_utility(PlannedStmt *statement, const char *source)
{
	Node	   *node = statement->utilityStmt;
	const char *name;

	switch (nodeTag(node))
	{
		case T_CallStmt:
		case T_CopyStmt:
		case T_RefreshMatViewStmt:
		case T_TruncateStmt:
			return slot_of(statement, source);
		case T_TransactionStmt:
			switch (((TransactionStmt *) node)->kind)
			{
				case TRANS_STMT_BEGIN:
				case TRANS_STMT_START:
				case TRANS_STMT_COMMIT:	/* its work comes later */
					return -1;
				default:
					break;
			}
			break;
		default:
			break;
	}
	/* The others take values without quotes, and names that are made up for each call. */
	name = CreateCommandName(node);
	return slot_of_text(name, strlen(name));
}

static void
utility(PlannedStmt *statement, const char *source, bool read_only, ProcessUtilityContext context,
		ParamListInfo params, QueryEnvironment *environment, DestReceiver *to, QueryCompletion *done)
{
	int			slot;
	Reading		began;

	if (IsA(statement->utilityStmt, ExecuteStmt))	/* it counts as what was prepared */
	{
		next_utility(statement, source, read_only, context, params, environment, to, done);
		return;
	}
	slot = is_counting() && context == PROCESS_UTILITY_TOPLEVEL ?
		slot_of_utility(statement, source) : -1;
	began = slot < 0 ? (Reading) {0} : reading();
	NESTED(next_utility(statement, source, read_only, context, params, environment, to, done));
	if (slot >= 0)
		count(slot, began, true, done ? done->nprocessed : 0, 0);
}

/* The commit of a client's transaction that has written, with or without a COMMIT of its own. */
static void
on_transaction(XactEvent event, void *unused)
{
	if (event == XACT_EVENT_COMMIT && committing)
		count(COMMITS, before_commit, true, 0, 0);
	committing = event == XACT_EVENT_PRE_COMMIT && MyBackendType == B_BACKEND &&
		TransactionIdIsValid(GetTopTransactionIdIfAny()) && is_counting();
	if (committing)
		before_commit = reading();
}

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	const char *descriptor = getenv("PAGESWEEP_TALLY");

	if (!descriptor || !process_shared_preload_libraries_in_progress)
		return;
	shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED, atoi(descriptor), 0);
	if (shared == MAP_FAILED)
		elog(ERROR, "could not map pagesweep's counts of statements: %m");
	close(atoi(descriptor));
	unsetenv("PAGESWEEP_TALLY");
	next_run = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	next_finish = ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish;
	next_utility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ExecutorRun_hook = run;
	ExecutorFinish_hook = finish;
	ProcessUtility_hook = utility;
	RegisterXactCallback(on_transaction, NULL);
}
