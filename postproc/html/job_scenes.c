// SPDX-License-Identifier: BSD-3-Clause
#include "postproc/html/job_scenes.h"

#include "base/array.h"

/* Each of the worst stragglers, and of the hangs, gets a scene before any other step does. */
#define MOST_OF_A_SORT 8

#define STEPS_OF_A_HANG 3

uint32_t kt_step_of_hang(const struct kt_stragglers *job, const struct kt_job_hang *hang)
{
	uint32_t step = job->steps.count - 1;

	while (step && job->steps.items[step].begin_ns > hang->since_ns)
		step--;
	return step;
}

int64_t kt_end_of_step(const struct kt_stragglers *job, uint32_t index)
{
	const struct kt_job_step *step = &job->steps.items[index];
	int64_t end_ns = step->end_ns;

	for (size_t i = 0; i < job->hangs.count; i++) {
		const struct kt_job_hang *hang = &job->hangs.items[i];
		int64_t shown_ns = hang->ns;

		if (job->usual_step_ns > 0 && shown_ns / STEPS_OF_A_HANG > job->usual_step_ns)
			shown_ns = STEPS_OF_A_HANG * job->usual_step_ns;
		if (hang->since_ns + shown_ns > end_ns && kt_step_of_hang(job, hang) == index)
			end_ns = hang->since_ns + shown_ns;
	}
	return end_ns;
}

static bool has_file(const struct kt_scene *scene, uint32_t file)
{
	for (unsigned int i = 0; i < scene->file_count; i++)
		if (scene->files[i] == file)
			return true;
	return false;
}

static void add_rank(struct kt_scene *scene, const struct kt_stragglers *job, uint32_t rank)
{
	if (rank != KT_JOB_NONE && scene->file_count < KT_SCENE_FILES &&
	    !has_file(scene, job->ranks.items[rank].file))
		scene->files[scene->file_count++] = job->ranks.items[rank].file;
}

/* Of the ranks whose file the scene lacks. Those that waited for @late come before all others. */
static uint32_t longest_waiter(const struct kt_scene *scene, const struct kt_stragglers *job,
			       uint32_t late)
{
	const struct kt_job_cell *best = NULL;
	uint32_t waiter = KT_JOB_NONE;

	for (uint32_t rank = 0; rank < job->ranks.count; rank++) {
		const struct kt_job_cell *cell = kt_job_cell(job, rank, scene->step);

		if (cell->begin_ns == KT_JOB_UNKNOWN ||
		    has_file(scene, job->ranks.items[rank].file))
			continue;
		if (!best || (kt_order(cell->waited_for == late, best->waited_for == late) ?:
				      kt_order(cell->waited_ns, best->waited_ns)) > 0) {
			best = cell;
			waiter = rank;
		}
	}
	return waiter;
}

/* Either rank may be KT_JOB_NONE. */
static void add_scene(struct kt_scenes *scenes, const struct kt_stragglers *job, uint32_t step,
		      uint32_t late, uint32_t other)
{
	struct kt_scene scene = { .step = step };

	if (scenes->count == KT_MOST_SCENES)
		return;
	add_rank(&scene, job, late);
	for (size_t i = 0; i < scenes->count; i++)
		if (scenes->items[i].step == step &&
		    (!scene.file_count || has_file(&scenes->items[i], scene.files[0])))
			return;
	add_rank(&scene, job, other);
	for (int i = 0; i < KT_SCENE_FILES; i++)
		add_rank(&scene, job, longest_waiter(&scene, job, late));
	scenes->items[scenes->count++] = scene;
}

/* Both whom it waited for and the step's worst, since the page may take either for the late one. */
static void add_wanted(struct kt_scenes *scenes, const struct kt_stragglers *job,
		       const struct kt_job_place *place)
{
	const struct kt_job_cell *cell = kt_job_cell(job, place->rank, place->step);
	struct kt_scene *scene = &scenes->items[scenes->count++];

	*scene = (struct kt_scene){ .step = place->step };
	add_rank(scene, job, place->rank);
	if (cell->begin_ns != KT_JOB_UNKNOWN && !cell->stands_out)
		add_rank(scene, job, cell->waited_for);
	if (!cell->stands_out)
		add_rank(scene, job, job->steps.items[place->step].worst);
	for (int i = 0; i < KT_SCENE_FILES; i++)
		add_rank(scene, job, longest_waiter(scene, job, place->rank));
}

static uint32_t worst_step_of(const struct kt_stragglers *job, uint32_t rank)
{
	uint32_t worst = 0;

	for (uint32_t step = 1; step < job->steps.count; step++) {
		const struct kt_job_cell *cell = kt_job_cell(job, rank, step);
		const struct kt_job_cell *best = kt_job_cell(job, rank, worst);

		if ((kt_order(cell->stands_out, best->stands_out)   ?:
			     kt_order(cell->cost_ns, best->cost_ns) ?:
			     kt_order(cell->late_ns, best->late_ns)) > 0)
			worst = step;
	}
	return worst;
}

static int costliest_first(const void *left, const void *right)
{
	const struct kt_job_step *a = *(const struct kt_job_step *const *)left;
	const struct kt_job_step *b = *(const struct kt_job_step *const *)right;

	return kt_order(b->cost_ns, a->cost_ns) ?: kt_order(a, b);
}

static bool add_costliest(struct kt_scenes *scenes, const struct kt_stragglers *job)
{
	const struct kt_job_step **order = calloc(job->steps.count, sizeof(struct kt_job_step *));

	if (!order)
		return false;
	for (size_t i = 0; i < job->steps.count; i++)
		order[i] = &job->steps.items[i];
	kt_sort(order, job->steps.count, costliest_first);
	for (size_t i = 0; i < job->steps.count; i++)
		add_scene(scenes, job, order[i] - job->steps.items, order[i]->worst, KT_JOB_NONE);
	free(order);
	return true;
}

bool kt_scenes_choose(struct kt_scenes *scenes, const struct kt_stragglers *job,
		      const struct kt_job_place *wanted)
{
	scenes->count = 0;
	if (wanted)
		add_wanted(scenes, job, wanted);
	for (size_t i = 0; i < job->hangs.count && i < MOST_OF_A_SORT; i++) {
		const struct kt_job_hang *hang = &job->hangs.items[i];

		add_scene(scenes, job, kt_step_of_hang(job, hang), hang->rank,
			  hang->waiter_count ? hang->waiters[0] : KT_JOB_NONE);
	}
	for (size_t i = 0; i < job->straggler_count && i < MOST_OF_A_SORT; i++)
		add_scene(scenes, job, worst_step_of(job, job->ranking[i]), job->ranking[i],
			  KT_JOB_NONE);
	return add_costliest(scenes, job);
}
