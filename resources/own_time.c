/*
 * Preloaded into a server and its pgbench while they take turns: their clocks leave out the time
 * for which they were paused. postgres/own_time.py keeps that sum, and changes it only while all
 * these processes are stopped.
 *
 * Latch waits, timeouts and pgbench's waits need nothing more. A pause ends them early, and they
 * then look at the clock and wait for the rest. Only a plain sleep does not.
 *
 * The clock of one process can also run faster. That is a scale model's checkpointer, which so
 * starts and spreads its checkpoints as ever, in cycles shorter than any setting allows.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)
#define SHORTEST_NAP 10			/* milliseconds; more wake-ups would cost the server CPU time */

typedef struct
{
	int64_t		paused;			/* nanoseconds */
	int64_t		hurried;		/* a process id */
	int64_t		permille;		/* by which its clock gains */
	/* While it gains, the monotonic time from which that counts. Else minus how long it has. */
	int64_t		since;
} Shared;

static int
ask_kernel(clockid_t clock, struct timespec *now)
{
	return syscall(SYS_clock_gettime, clock, now);
}

/* Another library may ask the time before `begin` has run. */
static const Shared never;
static const volatile Shared *shared = &never;
static pid_t self;				/* only of a forked process */
static int	(*real_clock) (clockid_t, struct timespec *) = ask_kernel;

static void
forked(void)
{
	self = getpid();
}

__attribute__((constructor))
static void
begin(void)
{
	const char *descriptor = getenv("PAGESWEEP_PAUSED");

	real_clock = dlsym(RTLD_NEXT, "clock_gettime");
	if (!descriptor)
		return;
	pthread_atfork(NULL, NULL, forked);
	shared = mmap(NULL, sizeof *shared, PROT_READ, MAP_SHARED, atoi(descriptor), 0);
	if (shared == MAP_FAILED)
	{
		perror("pagesweep's clock");
		_exit(1);
	}
	close(atoi(descriptor));
	/* Forked processes keep the mapping. Other programs get the machine's time. */
	unsetenv("PAGESWEEP_PAUSED");
	unsetenv("LD_PRELOAD");
}

static int64_t
nanoseconds(struct timespec time)
{
	return time.tv_sec * SECOND + time.tv_nsec;
}

static struct timespec
in_parts(int64_t time)
{
	return (struct timespec) {time / SECOND, time % SECOND};
}

static int64_t
unpaused(clockid_t clock)
{
	struct timespec now;
	int64_t		before;

	do							/* again if a pause fell between the two readings */
	{
		before = shared->paused;
		real_clock(clock, &now);
	} while (before != shared->paused);
	return nanoseconds(now) - before;
}

static int
is_hurried(void)
{
	return self && shared->hurried == self;
}

static int64_t
own_time(clockid_t clock)
{
	int64_t		since,
				lasted;

	if (!is_hurried())
		return unpaused(clock);
	since = shared->since;
	lasted = since > 0 ? unpaused(CLOCK_MONOTONIC) - since : -since;
	return unpaused(clock) + lasted / 1000 * shared->permille;
}

int
epoll_wait(int set, struct epoll_event *events, int most, int timeout)
{
	if (is_hurried() && shared->since > 0 && timeout > SHORTEST_NAP)
	{
		timeout = timeout * INT64_C(1000) / (1000 + shared->permille);
		if (timeout < SHORTEST_NAP)
			timeout = SHORTEST_NAP;
	}
	return epoll_pwait(set, events, most, timeout, NULL);
}

int
clock_gettime(clockid_t clock, struct timespec *now)
{
	switch (clock)
	{
		case CLOCK_REALTIME:
		case CLOCK_REALTIME_COARSE:
		case CLOCK_MONOTONIC:
		case CLOCK_MONOTONIC_COARSE:
		case CLOCK_MONOTONIC_RAW:
		case CLOCK_BOOTTIME:
			*now = in_parts(own_time(clock));
			return 0;
		default:				/* CPU time stands still by itself */
			return real_clock(clock, now);
	}
}

int
gettimeofday(struct timeval *now, void *zone)
{
	struct timespec own = in_parts(own_time(CLOCK_REALTIME));

	if (now)
		*now = (struct timeval) {own.tv_sec, own.tv_nsec / 1000};
	return 0;
}

time_t
time(time_t *result)
{
	time_t		now = own_time(CLOCK_REALTIME) / SECOND;

	if (result)
		*result = now;
	return now;
}

int
nanosleep(const struct timespec *length, struct timespec *rest)
{
	struct timespec left = *length;
	int64_t		end = own_time(CLOCK_MONOTONIC) + nanoseconds(left);

	for (;;)
	{
		int			failed = syscall(SYS_nanosleep, &left, NULL);
		int64_t		missing = end - own_time(CLOCK_MONOTONIC);

		left = in_parts(missing > 0 ? missing : 0);
		if (failed && rest)
			*rest = left;
		if (failed || missing <= 0)
			return failed;
	}
}
