// SPDX-License-Identifier: GPL-2.0-only
/*
 * Probes on fences, the DRM scheduler and NVIDIA's errors. A kernel may have none of
 * these tracepoints, and a module may bring or take them while a session runs.
 * They may find interrupts and preemption on, and never run in NMIs.
 */
#include <linux/dma-fence.h>
#include <linux/module.h>
#include <linux/pci.h>
#include <drm/gpu_scheduler.h>
#include <trace/events/dma_fence.h>

#include "hooks.h"
#include "lexicon.h"
#include "probe.h"
#include "recorder.h"
#include "watch.h"

static void record(u32 event, u32 arg, const void *payload, size_t bytes)
{
	guard(irqsave)();
	kt_record_payload(event, arg, payload, bytes);
}

/* A fence that has been signalled can outlive its driver, whose functions give the names. */
static void record_fence(enum kt_fence_change change, struct dma_fence *fence)
{
	struct kt_fence payload = { .context = fence->context, .seqno = fence->seqno };
	const struct dma_fence_ops *ops;

	guard(rcu)();
	ops = rcu_dereference_raw(fence->ops);
	if (ops &&
	    (change == KT_FENCE_SIGNAL || !test_bit(DMA_FENCE_FLAG_SIGNALED_BIT, &fence->flags))) {
		payload.driver_text = kt_lexicon_text(ops->get_driver_name(fence));
		payload.timeline_text = kt_lexicon_user_text(ops->get_timeline_name(fence));
	}
	record(KT_EV_FENCE, change, &payload, sizeof(payload));
}

static void on_dma_fence_init(void *data, struct dma_fence *fence)
{
	record_fence(KT_FENCE_INIT, fence);
}

static void on_dma_fence_emit(void *data, struct dma_fence *fence)
{
	record_fence(KT_FENCE_EMIT, fence);
}

static void on_dma_fence_signaled(void *data, struct dma_fence *fence)
{
	record_fence(KT_FENCE_SIGNAL, fence);
}

static void on_dma_fence_wait_start(void *data, struct dma_fence *fence)
{
	record_fence(KT_FENCE_WAIT_BEGIN, fence);
}

static void on_dma_fence_wait_end(void *data, struct dma_fence *fence)
{
	record_fence(KT_FENCE_WAIT_END, fence);
}

static void record_job(enum kt_job_change change, const struct drm_sched_fence *fence)
{
	struct kt_fence payload = {
		.context = fence->finished.context,
		.seqno = fence->finished.seqno,
		.timeline_text = kt_lexicon_user_text(fence->sched->name),
	};

	record(KT_EV_JOB, change, &payload, sizeof(payload));
}

static void on_job_queue(void *data, struct drm_sched_job *job, struct drm_sched_entity *entity)
{
	record_job(KT_JOB_QUEUE, job->s_fence);
}

static void on_job_hold(void *data, struct drm_sched_job *job, struct dma_fence *awaited)
{
	record_job(KT_JOB_HOLD, job->s_fence);
}

static void on_job_run(void *data, struct drm_sched_job *job, struct drm_sched_entity *entity)
{
	record_job(KT_JOB_RUN, job->s_fence);
}

static void on_job_done(void *data, struct drm_sched_fence *fence)
{
	record_job(KT_JOB_DONE, fence);
}

static void on_nvidia_dev_xid(void *data, const struct pci_dev *device, u32 code,
			      const char *message)
{
	struct kt_xid xid = { .code = code };
	char text[KT_ALERT_TEXT_BYTES];

	strscpy(xid.device, device ? pci_name(device) : "unknown device", sizeof(xid.device));
	strscpy(xid.message, message ?: "", sizeof(xid.message));
	record(KT_EV_XID, 0, &xid, sizeof(xid));
	snprintf(text, sizeof(text), "Xid %u on %s: %s", code, xid.device, xid.message);
	kt_watch_event(KT_RULE_XID, NULL, text, strlen(text));
}

static struct gpu_probe {
	struct probe probe; /* has a tracepoint while it is attached */
	const char *module; /* the only one that may have the tracepoint, or NULL for any */
} probes[] = {
	{ PROBE(dma_fence_init) },
	{ PROBE(dma_fence_emit) },
	{ PROBE(dma_fence_signaled) },
	{ PROBE(dma_fence_wait_start) },
	{ PROBE(dma_fence_wait_end) },
	/*
	 * The headers of the rest are private to their drivers, so no compiler checks the types.
	 * Out-of-tree drivers ship copies of the scheduler, with structures of their own.
	 */
	{ { KT_DRM_JOB_QUEUE, on_job_queue }, "gpu_sched" },
	{ { KT_DRM_JOB_HOLD, on_job_hold }, "gpu_sched" },
	{ { KT_DRM_JOB_RUN, on_job_run }, "gpu_sched" },
	{ { KT_DRM_JOB_DONE, on_job_done }, "gpu_sched" },
	{ { "nvidia_dev_xid", on_nvidia_dev_xid } },
};

/* @owner is the tracepoint's module, or NULL if it is built in. */
static void attach(struct tracepoint *tracepoint, void *owner)
{
	const struct module *module = owner;

	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		struct probe *probe = &probes[i].probe;

		if (probe->tracepoint || strcmp(tracepoint->name, probe->name) ||
		    (module && probes[i].module && strcmp(module->name, probes[i].module)))
			continue;
		if (tracepoint_probe_register(tracepoint, probe->handler, NULL))
			pr_warn("kutrace: cannot probe %s; the trace will lack it\n", probe->name);
		else
			probe->tracepoint = tracepoint;
	}
}

static void detach(struct tracepoint *tracepoint, void *unused)
{
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++) {
		struct probe *probe = &probes[i].probe;

		if (probe->tracepoint != tracepoint)
			continue;
		tracepoint_probe_unregister(tracepoint, probe->handler, NULL);
		probe->tracepoint = NULL;
	}
}

/* Calls come one at a time, and for each loaded module as the notifier is added or removed. */
static int on_module(struct notifier_block *notifier, unsigned long state, void *data)
{
	struct module *module = ((struct tp_module *)data)->mod;

	for (unsigned int i = 0; i < module->num_tracepoints; i++) {
		struct tracepoint *tracepoint = tracepoint_ptr_deref(&module->tracepoints_ptrs[i]);

		if (state == MODULE_STATE_COMING)
			attach(tracepoint, module);
		else if (state == MODULE_STATE_GOING)
			detach(tracepoint, NULL);
	}
	return NOTIFY_OK;
}

static struct notifier_block module_notifier = { .notifier_call = on_module };

static int attach_all(void)
{
	int err;

	for_each_kernel_tracepoint(attach, NULL);
	err = register_tracepoint_module_notifier(&module_notifier);
	if (err)
		for_each_kernel_tracepoint(detach, NULL);
	return err;
}

static void detach_all(void)
{
	unregister_tracepoint_module_notifier(&module_notifier);
	for_each_kernel_tracepoint(detach, NULL);
}

int kt_gpu_probes_set(bool on)
{
	static bool attached;
	int err = 0;

	if (on && !attached)
		err = attach_all();
	else if (!on && attached)
		detach_all();
	attached = on && !err;
	return err;
}
