// SPDX-License-Identifier: BSD-3-Clause
#include "format/splice.h"

#include "base/array.h"
#include "format/state.h"
#include "format/thread.h"

#define swap(a, b)                         \
	do {                               \
		__typeof__(a) was_a = (a); \
		(a) = (b);                 \
		(b) = was_a;               \
	} while (0)

/* Records tell nothing of these. */
static bool has_hidden_state(const struct kt_machine *m)
{
	for (uint32_t i = 0; i < m->cpu_count; i++)
		if (m->cpus[i].nmi.depth || m->cpus[i].counted_until)
			return true;
	for (size_t i = 0; i < m->thread_count; i++) {
		const struct kt_thread *thread = m->threads[i];

		if (!thread->dead && kt_machine_find(m, thread->task.tid) != thread)
			return true;
	}
	return m->lost_cpus || m->classes_changed;
}

bool kt_splice_fits(const struct kt_machine *m, const struct kt_thread_record *records,
		    size_t count)
{
	uint32_t own_count;
	struct kt_thread_record *own = kt_state_save(m, &own_count);
	bool same = own && own_count == count && !memcmp(own, records, count * sizeof(*own));

	free(own);
	return same && !has_hidden_state(m);
}

/* What a wait was is known only once it has ended, which @later may have seen. */
static void splice_wait(struct kt_machine *m, struct kt_thread *earlier, struct kt_thread *later,
			uint64_t cut)
{
	if (!later->has_waited) {
		later->since = earlier->since;
	} else if (earlier->state == KT_STATE_UNKNOWN) {
		kt_thread_end_wait(m, earlier, cut, later->first_wait, 0);
	} else {
		earlier->state = later->first_wait;
		kt_thread_end_wait(m, earlier, cut, KT_STATE_UNKNOWN, 0);
	}
}

/* The living threads of @m are the first of @later, in the same order. */
static void move_threads(struct kt_machine *m, struct kt_machine *later, kt_succeed_fn *succeed)
{
	size_t moved = 0;

	for (size_t i = 0; i < m->thread_count; i++) {
		struct kt_thread *earlier = m->threads[i];

		if (earlier->dead)
			continue;
		m->threads[i] = later->threads[moved++];
		m->threads[i]->index = i;
		if (earlier->cpu == KT_NO_CPU)
			splice_wait(m, earlier, m->threads[i], later->begin);
		succeed(m->sink, earlier, m->threads[i]);
		free(earlier);
	}
	for (; moved < later->thread_count; moved++) {
		later->threads[moved]->index = m->thread_count;
		m->threads[m->thread_count++] = later->threads[moved];
	}
	later->thread_count = 0;
	for (size_t page = 0; page < KT_TID_PAGES; page++)
		swap(m->living[page], later->living[page]);
}

bool kt_splice(struct kt_machine *m, struct kt_machine *later, kt_succeed_fn *succeed)
{
	if (!kt_reserve(m->threads, m->thread_room, m->thread_count + later->thread_count))
		return false;
	kt_machine_end_cpu_spans(m, later->begin, 0);
	move_threads(m, later, succeed);
	swap(m->cpus, later->cpus);
	m->now = kt_later(m->now, later->now);
	m->classes_off = later->classes_off;
	m->classes_changed = later->classes_changed;
	m->lost_cpus = later->lost_cpus;
	m->whole_since = kt_later(m->whole_since, later->whole_since);
	m->visits += later->visits;
	return true;
}
