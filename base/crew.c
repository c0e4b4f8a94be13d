// SPDX-License-Identifier: BSD-3-Clause
#include "base/crew.h"

#include <pthread.h>

#define OWNER 0

struct kt_crew {
	pthread_mutex_t lock;
	pthread_cond_t given;
	pthread_cond_t done;
	struct kt_chore *first;
	struct kt_chore **last;
	pthread_t threads[KT_MOST_JOBS];
	unsigned int thread_count;
	unsigned int numbered;
	bool dismissed;
};

/* The lock is held, except while the chore runs. */
static void do_first(struct kt_crew *crew, unsigned int worker)
{
	struct kt_chore *chore = crew->first;

	crew->first = chore->next;
	if (!crew->first)
		crew->last = &crew->first;
	pthread_mutex_unlock(&crew->lock);
	chore->run(chore, worker);
	pthread_mutex_lock(&crew->lock);
	chore->is_pending = false;
	pthread_cond_signal(&crew->done);
}

static void *work(void *argument)
{
	struct kt_crew *crew = argument;
	unsigned int worker;

	pthread_mutex_lock(&crew->lock);
	worker = ++crew->numbered;
	while (!crew->dismissed) {
		if (crew->first)
			do_first(crew, worker);
		else
			pthread_cond_wait(&crew->given, &crew->lock);
	}
	pthread_mutex_unlock(&crew->lock);
	return NULL;
}

struct kt_crew *kt_crew_new(unsigned int jobs)
{
	struct kt_crew *crew = malloc(sizeof(*crew));

	if (!crew)
		return NULL;
	*crew = (struct kt_crew){ PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
				  PTHREAD_COND_INITIALIZER, .last = &crew->first };
	while (crew->thread_count + 1 < jobs &&
	       !pthread_create(&crew->threads[crew->thread_count], NULL, work, crew))
		crew->thread_count++;
	return crew;
}

void kt_crew_free(struct kt_crew *crew)
{
	if (!crew)
		return;
	pthread_mutex_lock(&crew->lock);
	crew->dismissed = true;
	pthread_cond_broadcast(&crew->given);
	pthread_mutex_unlock(&crew->lock);
	while (crew->thread_count)
		pthread_join(crew->threads[--crew->thread_count], NULL);
	free(crew);
}

void kt_crew_give(struct kt_crew *crew, struct kt_chore *chore)
{
	chore->next = NULL;
	chore->is_pending = true;
	pthread_mutex_lock(&crew->lock);
	*crew->last = chore;
	crew->last = &chore->next;
	pthread_mutex_unlock(&crew->lock);
	pthread_cond_signal(&crew->given);
}

void kt_crew_await(struct kt_crew *crew, struct kt_chore *chore)
{
	pthread_mutex_lock(&crew->lock);
	while (chore->is_pending) {
		if (crew->first)
			do_first(crew, OWNER);
		else
			pthread_cond_wait(&crew->done, &crew->lock);
	}
	pthread_mutex_unlock(&crew->lock);
}
