// SPDX-License-Identifier: BSD-3-Clause
#include "control/mpi/communicator.h"

#include <pthread.h>
#include <stdlib.h>

/* A program may use a new tag for every message. */
#define MOST_COUNTS 65536

enum lineage {
	WORLD = 1,
	SELF,
	DUPLICATE,
	SUBSET,
};

static pthread_mutex_t counts_lock = PTHREAD_MUTEX_INITIALIZER;
static int attribute;
static _Thread_local bool is_making_subset;

static uint64_t child_id(uint64_t parent, enum lineage lineage, uint64_t which)
{
	return parent ? kt_mix_ids(kt_mix_ids(parent, lineage), which) : 0;
}

/* MPI calls this for every kind of duplicate. Open MPI does for some subsets too. */
static int on_duplicate(__attribute__((unused)) kt_handle handle, __attribute__((unused)) int key,
			__attribute__((unused)) void *extra, void *original, void **copy,
			int *is_copied)
{
	struct kt_communicator *parent = original;
	struct kt_communicator *child = is_making_subset ? NULL : malloc(sizeof(*child));
	uint64_t id = is_making_subset ? 0 : child_id(parent->id, DUPLICATE, parent->duplicates++);

	if (child)
		*child = (struct kt_communicator){ id, parent->member, .members = parent->members };
	*copy = child;
	*is_copied = child != NULL;
	return 0;
}

static int on_free(__attribute__((unused)) kt_handle handle, __attribute__((unused)) int key,
		   void *value, __attribute__((unused)) void *extra)
{
	struct kt_communicator *communicator = value;

	kt_map_clear(&communicator->counts, free);
	free(communicator);
	return 0;
}

static struct kt_communicator *attach(kt_handle handle, uint64_t id)
{
	struct kt_communicator *communicator;
	int is_inter, member, members;

	if (kt_mpi.Comm_test_inter(handle, &is_inter) || kt_mpi.Comm_rank(handle, &member) ||
	    kt_mpi.Comm_size(handle, &members))
		return NULL;
	communicator = malloc(sizeof(*communicator));
	if (!communicator)
		return NULL;
	*communicator = (struct kt_communicator){ id, member, .members = is_inter ? 0 : members };
	if (!kt_mpi.Comm_set_attr(handle, attribute, communicator))
		return communicator;
	free(communicator);
	return NULL;
}

struct kt_communicator *kt_communicators_start(uint64_t job)
{
	uint64_t world_id = kt_mix_ids(job, WORLD);
	struct kt_communicator *world;

	if (kt_mpi.Comm_create_keyval(on_duplicate, on_free, &attribute, NULL))
		return NULL;
	world = attach(kt_mpi.world, world_id);
	if (world)
		attach(kt_mpi.self, child_id(world_id, SELF, world->member));
	return world;
}

/* Two threads must not both attach one, since the second would free the first's. */
static struct kt_communicator *adopt(kt_handle handle)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct kt_communicator *communicator = NULL;
	int is_there = 0;

	pthread_mutex_lock(&lock);
	if (!kt_mpi.Comm_get_attr(handle, attribute, &communicator, &is_there) && !is_there)
		communicator = attach(handle, 0);
	pthread_mutex_unlock(&lock);
	return communicator;
}

struct kt_communicator *kt_communicator_of(kt_handle handle)
{
	struct kt_communicator *communicator = NULL;
	int is_there = 0;

	/* The program's own call is to report such an error. */
	if (!handle || handle == kt_mpi.no_communicator ||
	    kt_mpi.Comm_get_attr(handle, attribute, &communicator, &is_there))
		return NULL;
	if (!is_there)
		communicator = adopt(handle);
	return communicator && communicator->members ? communicator : NULL;
}

static bool translate(kt_handle handle, int members, const int *own, int *in_world)
{
	kt_handle group = 0, world = 0;
	bool done = !kt_mpi.Comm_group(handle, &group) &&
		    !kt_mpi.Comm_group(kt_mpi.world, &world) &&
		    !kt_mpi.Group_translate_ranks(group, members, own, world, in_world);

	if (group)
		kt_mpi.Group_free(&group);
	if (world)
		kt_mpi.Group_free(&world);
	return done;
}

/* 0 if some are of another world, whose members see other numbers. */
static uint64_t hash_members(kt_handle handle, int members)
{
	int *own = calloc(members, 2 * sizeof(*own));
	uint64_t hash;

	if (!own)
		return 0;
	for (int i = 0; i < members; i++)
		own[i] = i;
	hash = translate(handle, members, own, own + members);
	for (int i = 0; hash && i < members; i++)
		hash = own[members + i] < 0 ? 0 : kt_mix_ids(hash, own[members + i]);
	free(own);
	return hash;
}

void kt_communicator_making(bool is_under_way)
{
	is_making_subset = is_under_way;
}

void kt_communicator_made(kt_handle parent_handle, kt_handle handle)
{
	struct kt_communicator *parent = kt_communicator_of(parent_handle), *child;
	uint64_t members, earlier;

	child = handle == kt_mpi.no_communicator ? NULL : attach(handle, 0);
	if (!child || !child->members)
		return;
	/* Two groups that merge are counted as the world's child. */
	parent = parent ?: kt_communicator_of(kt_mpi.world);
	members = hash_members(handle, (int)child->members);
	if (!parent || !members)
		return;
	earlier = kt_communicator_count(parent,
					(struct kt_count_key){ KT_COUNT_CHILDREN, .tag = members });
	if (earlier != KT_UNCOUNTED)
		child->id = child_id(parent->id, SUBSET, kt_mix_ids(members, earlier));
}

static uint64_t *counter_of(struct kt_communicator *communicator, const struct kt_count_key *key)
{
	if (communicator->counts.count >= MOST_COUNTS)
		return kt_map_get(&communicator->counts, key, sizeof(*key));
	return kt_map_obtain(&communicator->counts, key, sizeof(*key), sizeof(uint64_t));
}

uint64_t kt_communicator_count(struct kt_communicator *communicator, struct kt_count_key key)
{
	uint64_t *counter, earlier = KT_UNCOUNTED;

	pthread_mutex_lock(&counts_lock);
	counter = counter_of(communicator, &key);
	if (counter && *counter != KT_UNCOUNTED)
		earlier = (*counter)++;
	pthread_mutex_unlock(&counts_lock);
	return earlier;
}

void kt_communicator_lose_count(struct kt_communicator *communicator, struct kt_count_key key)
{
	uint64_t *counter;

	pthread_mutex_lock(&counts_lock);
	counter = counter_of(communicator, &key);
	if (counter)
		*counter = KT_UNCOUNTED;
	pthread_mutex_unlock(&counts_lock);
}
