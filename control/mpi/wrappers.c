// SPDX-License-Identifier: BSD-3-Clause
/* Stands in for MPI's functions. Nothing happens until the program calls one. */
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/array.h"
#include "control/lib/launcher.h"
#include "control/mpi/call.h"
#include "control/mpi/functions.h"

/* Any number but 0 is an error, in every MPI. */
#define MPI_FAILURE 1

static _Atomic enum {
	UNTRIED,
	RECORDING,
	IDLE
} state;
static pid_t recorded_pid;

/* A signal's handler may call MPI or exit(), and must not wait for a lock that its thread holds. */
static _Thread_local volatile bool may_hold_lock;

static void *find_next(struct kt_mpi_function *function)
{
	void *next = kt_mpi_find(function->name.text);

	if (next || !function->narrow_name)
		return next;
	function->is_narrowed = true;
	return kt_mpi_find(function->narrow_name);
}

static bool fits_ints(const struct kt_mpi_call *call)
{
	const struct kt_mpi_function *function = call->function;
	const uint8_t places[] = { function->count, function->root_count, function->other_count,
				   function->send.count, function->receive.count };

	for (size_t i = 0; i < ARRAY_SIZE(places); i++)
		if (call->arguments[places[i]].wide > INT32_MAX)
			return false;
	return true;
}

static int call_next(struct kt_mpi_call *call)
{
	struct kt_mpi_function *function = call->function;
	const union kt_word *a = call->arguments;
	int (*next)(kt_handle, kt_handle, kt_handle, kt_handle, kt_handle, kt_handle, kt_handle,
		    kt_handle, kt_handle, kt_handle, kt_handle, kt_handle) = function->next;

	if (!next)
		function->next = next = find_next(function);
	if (!next || (function->is_narrowed && !fits_ints(call)))
		return MPI_FAILURE;
	/* A function ignores the arguments that it does not take. */
	return next(a[1].handle, a[2].handle, a[3].handle, a[4].handle, a[5].handle, a[6].handle,
		    a[7].handle, a[8].handle, a[9].handle, a[10].handle, a[11].handle,
		    a[12].handle);
}

int kt_mpi_forward(struct kt_mpi_call *call)
{
	int result;

	may_hold_lock = false;
	result = call_next(call);
	may_hold_lock = true;
	return result;
}

/* The wrapper has already said what is wrong with it. */
static void ignore_rank(__attribute__((unused)) const char *variable,
			__attribute__((unused)) const char *text)
{
}

static void stop_in_child(void)
{
	state = IDLE;
}

static bool start_recording(void)
{
	const struct kt_communicator *world;
	struct kt_job_place place;

	if (!kt_mpi_recognise()) {
		kt_mpi_say(
			"this MPI has neither Open MPI's interface nor MPICH's, so its calls are not recorded");
		return false;
	}
	kt_read_launcher(&place, ignore_rank);
	world = kt_communicators_start(place.is_same_run ? place.job : 0);
	if (!world || !kt_mpi_output_start((int32_t)world->member, place.local_rank))
		return false;
	recorded_pid = getpid();
	pthread_atfork(NULL, NULL, stop_in_child);
	return true;
}

/* Fortran may have started MPI without our knowing. MPI itself may call us meanwhile. */
static void try_to_start(void)
{
	static pthread_mutex_t lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	static bool has_looked; /* a program that uses only sessions comes here with every call */
	int is_up = 0;

	if (pthread_mutex_lock(&lock))
		return;
	if (!has_looked && !kt_mpi_find_queries())
		state = IDLE;
	has_looked = true;
	if (state == UNTRIED && !kt_mpi.Initialized(&is_up) && is_up)
		state = start_recording() ? RECORDING : IDLE;
	pthread_mutex_unlock(&lock);
}

static void stop(void)
{
	if (atomic_exchange(&state, IDLE) == RECORDING && getpid() == recorded_pid)
		kt_mpi_output_flush(true);
}

__attribute__((destructor)) static void stop_at_exit(void)
{
	if (!may_hold_lock)
		stop();
}

static int kt_mpi_initialise(struct kt_mpi_call *call)
{
	int result = kt_mpi_forward(call);

	if (!result)
		try_to_start();
	return result;
}

static int kt_mpi_abort(struct kt_mpi_call *call)
{
	stop();
	return kt_mpi_forward(call);
}

/* It may wait for the other ranks, one of which may hang. */
static int kt_mpi_finalise(struct kt_mpi_call *call)
{
	int result;

	kt_mpi_output_flush(false);
	result = kt_mpi_forward(call);
	stop();
	return result;
}

static int handle(struct kt_mpi_call *call)
{
	if (state == UNTRIED && call->function->handle == kt_mpi_initialise)
		return kt_mpi_initialise(call);
	if (state == UNTRIED)
		try_to_start();
	return state == RECORDING ? call->function->handle(call) : kt_mpi_forward(call);
}

static int dispatch(struct kt_mpi_call *call)
{
	int result;

	if (may_hold_lock)
		return call_next(call);
	may_hold_lock = true;
	result = handle(call);
	may_hold_lock = false;
	return result;
}

#define EACH_1(X) X(1)
#define EACH_2(X) EACH_1(X), X(2)
#define EACH_3(X) EACH_2(X), X(3)
#define EACH_4(X) EACH_3(X), X(4)
#define EACH_5(X) EACH_4(X), X(5)
#define EACH_6(X) EACH_5(X), X(6)
#define EACH_7(X) EACH_6(X), X(7)
#define EACH_8(X) EACH_7(X), X(8)
#define EACH_9(X) EACH_8(X), X(9)
#define EACH_10(X) EACH_9(X), X(10)
#define EACH_12(X) EACH_10(X), X(11), X(12)
#define EACH_0(X) X##_NONE
#define PARAMETER(n) kt_handle argument##n
#define PARAMETER_NONE void
#define ARGUMENT(n) [n] = { argument##n }
#define ARGUMENT_NONE [0] = { 0 }

#define NUMBER_PLAIN(name, ...) ID_##name,
#define NUMBER_COUNTED(name, ...) ID_##name, ID_##name##_c,

enum {
	NO_ID,
	KT_MPI_PLAIN_FUNCTIONS(NUMBER_PLAIN) KT_MPI_COUNTED_FUNCTIONS(NUMBER_COUNTED) IDS
};

_Static_assert(IDS <= KT_MPI_MOST_NAMES, "each function needs a name");

#define WRAP(name, arity, handler, ...)                                                          \
	__attribute__((visibility("default"))) int MPI_##name(EACH_##arity(PARAMETER));          \
	int MPI_##name(EACH_##arity(PARAMETER))                                                  \
	{                                                                                        \
		static struct kt_mpi_function function = { { "MPI_" #name, ID_##name },          \
							   kt_mpi_##handler,                     \
							   __VA_ARGS__ };                        \
                                                                                                 \
		return dispatch(&(struct kt_mpi_call){ &function, { EACH_##arity(ARGUMENT) } }); \
	}

#define WRAP_COUNTED(name, ...) \
	WRAP(name, __VA_ARGS__) WRAP(name##_c, __VA_ARGS__, .narrow_name = "MPI_" #name)

KT_MPI_PLAIN_FUNCTIONS(WRAP)
KT_MPI_COUNTED_FUNCTIONS(WRAP_COUNTED)
