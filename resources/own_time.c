/*
 * Preloaded into a server and its pgbench while they take turns: their clocks leave out the time
 * for which they were paused. postgres/own_time.py keeps that sum, and changes it only while all
 * these processes are stopped.
 *
 * Latch waits, timeouts and pgbench's waits need nothing more. A pause ends them early, and they
 * then look at the clock and wait for the rest. Only a plain sleep does not.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SECOND INT64_C(1000000000)

static int
ask_kernel(clockid_t clock, struct timespec *now)
{
	return syscall(SYS_clock_gettime, clock, now);
}

/* Another library may ask the time before `begin` has run. */
static const int64_t never;
static const volatile int64_t *paused = &never;	/* nanoseconds */
static int	(*real_clock) (clockid_t, struct timespec *) = ask_kernel;

__attribute__((constructor))
static void
begin(void)
{
	const char *descriptor = getenv("PAGESWEEP_PAUSED");

	real_clock = dlsym(RTLD_NEXT, "clock_gettime");
	if (!descriptor)
		return;
	paused = mmap(NULL, sizeof *paused, PROT_READ, MAP_SHARED, atoi(descriptor), 0);
	if (paused == MAP_FAILED)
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
own_time(clockid_t clock)
{
	struct timespec now;
	int64_t		before;

	do							/* again if a pause fell between the two readings */
	{
		before = *paused;
		real_clock(clock, &now);
	} while (before != *paused);
	return nanoseconds(now) - before;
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
