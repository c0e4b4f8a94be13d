// SPDX-License-Identifier: GPL-2.0-only
/*
 * Loading this runs @count jobs, one at a time, through a DRM scheduler, and waits for each.
 * All are queued before a gate lets the first start, and each takes at least JOB_MS.
 */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "versions.h"

#define JOB_MS 20
#define MAX_JOBS 64

static unsigned int count = 1;
module_param(count, uint, 0);
MODULE_PARM_DESC(count, "How many jobs to run");

static DEFINE_SPINLOCK(fence_lock);
static struct drm_gpu_scheduler scheduler;
static struct drm_sched_entity entity;
static struct drm_sched_job jobs[MAX_JOBS];
static struct dma_fence *finished[MAX_JOBS];

static const char *driver_name(struct dma_fence *fence)
{
	return "standin";
}

static const char *timeline_name(struct dma_fence *fence)
{
	return "gate";
}

static const struct dma_fence_ops gate_ops = {
	.get_driver_name = driver_name,
	.get_timeline_name = timeline_name,
};

static struct dma_fence *run_job(struct drm_sched_job *job)
{
	msleep(JOB_MS);
	return NULL;
}

static enum drm_gpu_sched_stat time_out(struct drm_sched_job *job)
{
	return DRM_GPU_SCHED_STAT_ENODEV;
}

static DECLARE_COMPLETION(freed);

static void free_job(struct drm_sched_job *job)
{
	drm_sched_job_cleanup(job);
	complete(&freed);
}

static const struct drm_sched_backend_ops scheduler_ops = {
	.run_job = run_job,
	.timedout_job = time_out,
	.free_job = free_job,
};

/* Returns the fence of the job's end, or NULL. */
static struct dma_fence *queue_job(struct drm_sched_job *job, struct dma_fence *gate)
{
	struct dma_fence *fence;

	if (drm_sched_job_init(job, &entity, 1, NULL, 0))
		return NULL;
	if (drm_sched_job_add_dependency(job, dma_fence_get(gate))) {
		drm_sched_job_cleanup(job);
		return NULL;
	}
	drm_sched_job_arm(job);
	fence = dma_fence_get(&job->s_fence->finished);
	drm_sched_entity_push_job(job);
	return fence;
}

static int run_jobs(void)
{
	struct dma_fence *gate = kzalloc(sizeof(*gate), GFP_KERNEL);
	unsigned int queued;

	if (!gate)
		return -ENOMEM;
	dma_fence_init(gate, &gate_ops, &fence_lock, dma_fence_context_alloc(1), 1);
	for (queued = 0; queued < count; queued++) {
		finished[queued] = queue_job(&jobs[queued], gate);
		if (!finished[queued])
			break;
	}
	msleep(JOB_MS);
	dma_fence_signal(gate);
	dma_fence_put(gate);
	for (unsigned int i = 0; i < queued; i++) {
		dma_fence_wait(finished[i], false);
		dma_fence_put(finished[i]);
	}
	for (unsigned int i = 0; i < queued; i++)
		wait_for_completion(&freed);
	return queued == count ? 0 : -ENOMEM;
}

static int __init jobs_init(void)
{
	const struct drm_sched_init_args args = {
		.ops = &scheduler_ops,
#ifdef SCHEDULER_HAS_NUM_RQS
		.num_rqs = DRM_SCHED_PRIORITY_COUNT,
#endif
		.credit_limit = 1,
		.timeout = MAX_SCHEDULE_TIMEOUT,
		.name = "standin_ring",
	};
	struct drm_gpu_scheduler *schedulers = &scheduler;
	int err = count <= MAX_JOBS ? drm_sched_init(&scheduler, &args) : -EINVAL;

	if (err)
		return err;
	err = drm_sched_entity_init(&entity, DRM_SCHED_PRIORITY_NORMAL, &schedulers, 1, NULL);
	if (!err) {
		err = run_jobs();
		drm_sched_entity_destroy(&entity);
	}
	drm_sched_fini(&scheduler);
	return err;
}

static void __exit jobs_exit(void)
{
}

module_init(jobs_init);
module_exit(jobs_exit);
MODULE_DESCRIPTION("Runs jobs through a DRM scheduler in tests");
MODULE_LICENSE("GPL");
