/*
 * Plays the tape that replay/tape.py has made of a log: replay LATENCIES SOCKET TAPE PLAN REPORT
 *
 * The tape holds messages of PostgreSQL's protocol, ready to send, and what each must wait for.
 * Rows that come back are passed over unread. One thread serves all connections. It leaves a log
 * and a summary as pgbench does, and SIGALRM ends it early. bench/replayer.py writes the plan and
 * reads the report.
 */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define MILLISECOND INT64_C(1000000)
#define PATIENCE (2 * MILLISECOND)	/* of silence, before it asks who blocks whom */
#define READ_AHEAD 1024
#define KEPT 400				/* bytes of a message from the server */
#define CODES 64

enum { NEW_SESSION = 1, ENDS = 2, SKIPPED = 4, FAILS = 8, STAND_IN = 16, PREPARED = 32, LOOKS_UP = 64 };
enum { WRITERS, ALL };

typedef struct
{
	uint64_t	next, place;
	uint32_t	number, length;
	uint32_t	after_step[2];
	uint32_t	after_ended[2];	/* so many transactions, of WRITERS and of ALL */
	uint32_t	ends[2];		/* its transaction's numbers among those */
	uint32_t	text, role;
	uint8_t		flags, unused[7];
} Step;

typedef struct { uint32_t size; char *data; } Bytes;

typedef struct
{
	enum { WAITING, LEAVING, CONNECTING, RUNNING, MENDING, DONE } state;
	Step		step;
	int			socket;
	uint32_t	pid, role;
	bool		used, stale;	/* of its connection */
	bool		open, skipping, differs, freed;	/* of its transaction */
	bool		parsing;
	int64_t		sent, spent;
	uint8_t    *prepared;		/* a bit for each text */
	Bytes		buffer;
	char		code[6], error[KEPT];
	/* The message that is coming in. */
	uint8_t		head[5];
	uint32_t	have, missing, kept;
	char		body[KEPT + 1];
} Lane;

static struct { uint32_t steps, transactions, cycles, most_differences, roles, texts; } plan;
static Bytes *startups, *texts;	/* the last startup is for its own two sessions */
static Lane *lanes, checkpointer, asker;
static uint32_t lane_count, unfinished;
static int	tape, events;
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static FILE *latencies;
static volatile sig_atomic_t stopping;

static uint8_t *done_steps, *done_transactions[2];
static uint32_t ended[2];		/* all transactions up to this number have */
static uint32_t passed, checkpoints, in_flight, asked_at;
static uint64_t answers, alike, different, unexplained, lookups, misses, freed;
static int64_t busy;
static struct { char code[6], error[KEPT]; uint64_t count, place; } differences[CODES];

static void
die(const char *what, const char *why)
{
	printf("%s: %s\n", what, why);
	exit(2);
}

static void *
checked(void *memory)
{
	if (!memory)
		die("the replay", strerror(errno));
	return memory;
}

static int64_t
now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000 * MILLISECOND + time.tv_nsec;
}

static uint8_t *new_bits(uint32_t most) { return checked(calloc(most / 8 + 2, 1)); }
static bool has(const uint8_t *bits, uint32_t n) { return bits[n / 8] >> n % 8 & 1; }
static void set(uint8_t *bits, uint32_t n) { bits[n / 8] |= 1 << n % 8; }

static uint32_t
number_at(const void *bytes)
{
	uint32_t	number;

	memcpy(&number, bytes, 4);
	return ntohl(number);
}

/* Sending. The server reads a whole message before it answers, so this may block. */

static void
send_all(Lane *lane, struct iovec *parts, int count)
{
	while (count)
	{
		ssize_t		sent = sendmsg(lane->socket, &(struct msghdr) {.msg_iov = parts, .msg_iovlen = count}, MSG_NOSIGNAL);

		if (sent < 0 && errno == EINTR)
			continue;
		if (sent < 0)
			return;				/* reading will tell why */
		for (; count && (size_t) sent >= parts->iov_len; count--)
			sent -= parts++->iov_len;
		if (count)
			*parts = (struct iovec) {(char *) parts->iov_base + sent, parts->iov_len - sent};
	}
}

static void
send_message(Lane *lane, char kind, const char *text)
{
	size_t		size = text ? strlen(text) + 1 : 0;
	uint32_t	length = htonl(size + 4);

	send_all(lane, (struct iovec[]) {{&kind, 1}, {&length, 4}, {(char *) text, size}}, 3);
}

static void
send_failure(Lane *lane)
{
	send_message(lane, 'Q', "SELECT 1 / 0");
}

static void
send_step(Lane *lane)
{
	static char run[] = "D\0\0\0\6P\0" "E\0\0\0\11\0\0\0\0\0" "S\0\0\0\4";
	Step	   *step = &lane->step;
	char	   *payload = lane->buffer.data + sizeof *step, name[32] = "";
	bool		named = step->flags & PREPARED;
	struct iovec parts[6];
	uint32_t	length;
	int			count = 0;

	lane->parsing = named && !has(lane->prepared, step->text);
	if (step->text && (lane->parsing || !named))
	{
		Bytes		text = texts[step->text - 1];
		size_t		size = 1 + (named ? sprintf(name, "pagesweep%" PRIu32, step->text) : 0);

		length = htonl(4 + size + text.size);
		parts[count++] = (struct iovec) {"P", 1};
		parts[count++] = (struct iovec) {&length, 4};
		parts[count++] = (struct iovec) {name, size};
		parts[count++] = (struct iovec) {text.data, text.size};
	}
	parts[count++] = (struct iovec) {payload, step->length};
	if (*payload != 'Q')
		parts[count++] = (struct iovec) {run, sizeof run - 1};
	send_all(lane, parts, count);
}

static void
open_session(Lane *lane, uint32_t role)
{
	lane->socket = socket(AF_UNIX, SOCK_STREAM, 0);
	while (connect(lane->socket, (struct sockaddr *) &address, sizeof address))
		if (errno != EINTR)
			die("cannot connect", strerror(errno));
	epoll_ctl(events, EPOLL_CTL_ADD, lane->socket, &(struct epoll_event) {EPOLLIN, {lane}});
	free(lane->prepared);
	lane->prepared = new_bits(plan.texts);
	lane->state = CONNECTING;
	lane->role = role;
	lane->used = lane->stale = false;
	lane->code[0] = lane->error[0] = 0;
	send_all(lane, &(struct iovec) {startups[role].data, startups[role].size}, 1);
}

/* A lane's way along the tape. */

static void
read_tape(Lane *lane, uint64_t offset, size_t size, size_t least)
{
	if (size > lane->buffer.size)
		lane->buffer = (Bytes) {size, checked(realloc(lane->buffer.data, size))};
	if (pread(tape, lane->buffer.data, size, offset) < (ssize_t) least)
		die("the tape in the cache", "it is cut off. Run `pagesweep clean`.");
}

static void
load(Lane *lane, uint64_t offset)
{
	Step	   *step = &lane->step;

	read_tape(lane, offset, READ_AHEAD, sizeof *step);
	memcpy(step, lane->buffer.data, sizeof *step);
	if (sizeof *step + step->length > READ_AHEAD)
		read_tape(lane, offset, sizeof *step + step->length, sizeof *step + step->length);
	lane->state = WAITING;
	lane->skipping |= !!(step->flags & SKIPPED);
	lane->stale |= (step->flags & NEW_SESSION) && (lane->used || lane->role != step->role);
}

static void
pass(Lane *lane)
{
	Step	   *step = &lane->step;

	set(done_steps, step->number);
	for (int kind = WRITERS; kind <= ALL; kind++)
	{
		set(done_transactions[kind], step->ends[kind]);
		while (has(done_transactions[kind], ended[kind] + 1))
			ended[kind]++;
	}
	passed += !!step->ends[ALL];
	if (step->flags & ENDS)
	{
		if (!lane->skipping && !lane->differs)
		{
			int64_t		micros = now(CLOCK_REALTIME) / 1000;

			fprintf(latencies, "0 0 %" PRId64 " 0 %" PRId64 " %" PRId64 "\n",
					lane->spent / 1000, micros / 1000000, micros % 1000000);
			alike++;
		}
		lane->open = lane->skipping = lane->differs = lane->freed = false;
		lane->spent = 0;
	}
	if (step->next)
		load(lane, step->next);
	else
	{
		lane->state = DONE;
		unfinished--;
	}
}

static bool
may_go(const Lane *lane)
{
	const Step *step = &lane->step;

	return lane->freed ||
		(ended[WRITERS] >= step->after_ended[WRITERS] && ended[ALL] >= step->after_ended[ALL] &&
		 has(done_steps, step->after_step[0]) && has(done_steps, step->after_step[1]));
}

static void
go(Lane *lane)
{
	if (lane->stale)			/* it waits for the old session's end, which frees that one's place */
	{
		lane->state = LEAVING;
		send_message(lane, 'X', NULL);
		return;
	}
	lane->state = RUNNING;
	lane->used = lane->open = true;
	lane->parsing = false;
	lane->code[0] = lane->error[0] = 0;
	lane->sent = now(CLOCK_MONOTONIC);
	in_flight++;
	if (lane->step.flags & STAND_IN)
		send_failure(lane);
	else
		send_step(lane);
}

/* Whether the work must wait, since a checkpoint is due and the last one is not over. */
static bool
checkpoint_is_late(void)
{
	if (checkpoints + 1 >= plan.cycles ||
		(uint64_t) passed * plan.cycles < (uint64_t) (checkpoints + 1) * plan.transactions)
		return false;
	if (checkpointer.state == RUNNING)
		return true;
	checkpoints++;
	checkpointer.state = RUNNING;
	send_message(&checkpointer, 'Q', "CHECKPOINT");
	return checkpoint_is_late();
}

/* Returns whether a lane waits amid its transaction, and so may be holding locks. */
static bool
start_those_that_may(void)
{
	bool		again = !checkpoint_is_late(), holding = false;

	while (again)
	{
		again = holding = false;
		for (Lane *lane = lanes; lane < lanes + lane_count; lane++)
		{
			for (; lane->state == WAITING && lane->skipping && may_go(lane); again = true)
				pass(lane);
			if (lane->state == WAITING && may_go(lane))
				go(lane);
			holding |= lane->state == WAITING && lane->open;
		}
	}
	return holding;
}

/*
 * The log's order may contradict the locks of this run: all that is running waits for a session
 * that in turn waits for its place. The server cannot see that deadlock.
 */
static void
ask_who_blocks(void)
{
	char		query[400];

	sprintf(query, "WITH w AS (SELECT pid FROM pg_stat_get_activity(NULL) WHERE wait_event_type = 'Lock') "
			"SELECT unnest(pg_blocking_pids(pid)) FROM w WHERE (SELECT count(*) FROM w) >= %" PRIu32, in_flight);
	asker.state = RUNNING;
	asked_at = answers;
	send_message(&asker, 'Q', query);
}

static void
free_blocker(uint32_t pid)
{
	for (Lane *lane = lanes; lane < lanes + lane_count; lane++)
		if (lane->pid == pid && lane->state == WAITING && !lane->freed && asked_at == (uint32_t) answers)
		{
			lane->freed = true;
			freed++;
		}
}

/* What the server says. */

static void
note_difference(Lane *lane, const char *code)
{
	int			n = 0;

	if (lane->differs)			/* all that follows in its transaction fails too */
		return;
	lane->differs = true;
	different++;
	while (n < CODES - 1 && differences[n].count && strcmp(differences[n].code, code))
		n++;
	if (!differences[n].count++)
	{
		strcpy(differences[n].code, code);
		strcpy(differences[n].error, lane->error);
		differences[n].place = lane->step.place;
	}
	/* Deadlocks and failures to serialize come of the run, and not of the data. */
	unexplained += !!strncmp(code, "40", 2);
	if (plan.most_differences && unexplained > plan.most_differences)
		stopping = true;
}

static void
ready(Lane *lane, char status)
{
	bool		expected = lane->step.flags & FAILS, ends = lane->step.flags & ENDS;
	int64_t		spent;

	if (lane == &checkpointer || lane == &asker || lane->state == CONNECTING)
	{
		if (lane->code[0])
			die("the server refused", lane->error);
		lane->state = WAITING;
		return;
	}
	answers++;
	if (lane->state == RUNNING)
	{
		if (expected != !!lane->code[0])
			note_difference(lane, expected ? "00000" : lane->code);
		/* Whatever happened here, its transaction ends as it did in the log. */
		if (ends ? status != 'I' : expected && status == 'T')
		{
			lane->state = MENDING;
			ends ? send_message(lane, 'Q', "ROLLBACK") : send_failure(lane);
			return;
		}
	}
	spent = now(CLOCK_MONOTONIC) - lane->sent;
	lane->spent += spent;
	busy += spent;
	in_flight--;
	pass(lane);
}

static void
completed(Lane *lane, const char *tag)
{
	if (lane->step.flags & LOOKS_UP)
	{
		const char *rows = strrchr(tag, ' ');

		lookups++;
		misses += rows && !strcmp(rows, " 0");
	}
	if (!strcmp(tag, "DEALLOCATE ALL") || !strcmp(tag, "DISCARD ALL"))
		memset(lane->prepared, 0, plan.texts / 8 + 1);
}

static void
heard(Lane *lane)
{
	char	   *body = lane->body;

	body[lane->kept] = 0;
	switch (lane->head[0])
	{
		case 'K':
			lane->pid = number_at(body);
			break;
		case '1':
			if (lane->parsing)
				set(lane->prepared, lane->step.text);
			break;
		case 'C':
			completed(lane, body);
			break;
		case 'D':
			if (lane == &asker)
				free_blocker(atoi(body + 6));
			break;
		case 'E':
			for (char *field = body; field < body + lane->kept && *field; field += strlen(field) + 1)
				if (*field == 'C')
					snprintf(lane->code, sizeof lane->code, "%.5s", field + 1);
				else if (*field == 'M')
					snprintf(lane->error, KEPT, "%.*s", (int) strcspn(field + 1, "\r\n"), field + 1);
			break;
		case 'G':
			send_message(lane, 'f', "its rows are not in the log");
			if (lane->buffer.data[sizeof(Step)] != 'Q')
				send_message(lane, 'S', NULL);
			break;
		case 'Z':
			ready(lane, *body);
			break;
	}
}

static void
receive(Lane *lane)
{
	static char data[1 << 16];
	ssize_t		size = recv(lane->socket, data, sizeof data, MSG_DONTWAIT);

	if (size < 0 && (errno == EINTR || errno == EAGAIN))
		return;
	if (size <= 0)
	{
		if (lane->state != LEAVING)
			die("server closed the connection unexpectedly", lane->error);
		close(lane->socket);
		open_session(lane, lane->step.role);
	}
	for (char *at = data; at < data + size;)
	{
		uint32_t	part, kept;

		if (lane->have < 5)
		{
			lane->head[lane->have++] = *at++;
			if (lane->have < 5)
				continue;
			lane->missing = number_at(lane->head + 1) - 4;
			lane->kept = 0;
		}
		part = data + size - at < lane->missing ? data + size - at : lane->missing;
		kept = KEPT - lane->kept < part ? KEPT - lane->kept : part;
		memcpy(lane->body + lane->kept, at, kept);
		lane->kept += kept;
		at += part;
		if (!(lane->missing -= part))
		{
			lane->have = 0;
			heard(lane);
		}
	}
}

static void
listen_for(int milliseconds)
{
	struct epoll_event found[64];

	for (int count = epoll_wait(events, found, 64, milliseconds), n = 0; n < count; n++)
		receive(found[n].data.ptr);
}

/* The whole run. */

static Bytes
read_part(FILE *file)
{
	Bytes		part;

	if (!fread(&part.size, 4, 1, file) ||
		fread(part.data = checked(malloc(part.size + 1)), 1, part.size, file) != part.size)
		die("the plan", "it is cut off");
	return part;
}

static Bytes *
read_parts(FILE *file, uint32_t count)
{
	Bytes	   *parts = checked(calloc(count + 1, sizeof *parts));

	for (uint32_t n = 0; n < count; n++)
		parts[n] = read_part(file);
	return parts;
}

static void
connect_now(Lane *lane, uint32_t role)
{
	for (open_session(lane, role); lane->state == CONNECTING;)
		listen_for(-1);
}

static void
get_ready(FILE *file)
{
	Bytes		firsts;

	memcpy(&plan, read_part(file).data, sizeof plan);
	firsts = read_part(file);
	startups = read_parts(file, plan.roles);
	texts = read_parts(file, plan.texts);
	set(done_steps = new_bits(plan.steps), 0);
	done_transactions[WRITERS] = new_bits(plan.transactions);
	done_transactions[ALL] = new_bits(plan.transactions);
	unfinished = lane_count = firsts.size / sizeof(uint64_t);
	lanes = checked(calloc(lane_count, sizeof *lanes));
	connect_now(&checkpointer, plan.roles - 1);
	connect_now(&asker, plan.roles - 1);
	for (uint32_t n = 0; n < lane_count; n++)
	{
		load(&lanes[n], ((uint64_t *) firsts.data)[n]);
		connect_now(&lanes[n], lanes[n].step.role);
	}
}

static void
play(void)
{
	int64_t		patience = PATIENCE, quiet_since = now(CLOCK_MONOTONIC);
	uint64_t	seen = 0;

	while (!stopping)
	{
		bool		holding = start_those_that_may();
		int64_t		time = now(CLOCK_MONOTONIC);

		if (!unfinished)
			return;
		if (answers != seen || !holding)
			seen = answers, quiet_since = time, patience = PATIENCE;
		else if (in_flight && asker.state == WAITING && time - quiet_since >= patience)
		{
			ask_who_blocks();
			patience *= 2;
		}
		listen_for(holding ? patience / MILLISECOND : 1000);
	}
}

static void
report(FILE *file)
{
	fprintf(file, "%" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRId64 "\n",
			alike, different, lookups, misses, freed, busy);
	for (int n = 0; n < CODES && differences[n].count; n++)
		fprintf(file, "%s %" PRIu64 " %" PRIu64 " %s\n",
				differences[n].code, differences[n].count, differences[n].place, differences[n].error);
	if (fclose(file) || fclose(latencies))
		die("the replay's results", strerror(errno));
}

static void
stop(int signal)
{
	stopping = signal;
}

int
main(int count, char **words)
{
	struct rlimit files;
	int64_t		began;
	double		seconds;

	if (count != 6 || strlen(words[2]) >= sizeof address.sun_path)
		die("usage", "replay LATENCIES SOCKET TAPE PLAN REPORT");
	sigaction(SIGALRM, &(struct sigaction) {.sa_handler = stop}, NULL);
	getrlimit(RLIMIT_NOFILE, &files);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit) {files.rlim_max, files.rlim_max});
	strcpy(address.sun_path, words[2]);
	if ((tape = open(words[3], O_RDONLY)) < 0 || (events = epoll_create1(0)) < 0)
		die(words[3], strerror(errno));
	get_ready(checked(fopen(words[4], "rb")));
	latencies = checked(fopen(words[1], "w"));	/* which tells that all have connected */
	setvbuf(latencies, NULL, _IOFBF, 1 << 16);

	began = now(CLOCK_MONOTONIC);
	play();
	seconds = (now(CLOCK_MONOTONIC) - began) / 1e9;

	while (!stopping && checkpointer.state == RUNNING)
		listen_for(-1);
	report(checked(fopen(words[5], "w")));
	printf("number of transactions actually processed: %" PRIu64 "\n", alike);
	printf("number of failed transactions: %" PRIu64 "\n", different);
	printf("tps = %.9f (without initial connection time)\n", alike / seconds);
	return 0;
}
