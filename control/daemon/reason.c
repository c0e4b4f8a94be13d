// SPDX-License-Identifier: BSD-3-Clause
#include "control/daemon/reason.h"

#include "base/text.h"

static void put_thread(FILE *out, const struct kt_task *task)
{
	fprintf(out, "%.*s (thread %u)", (int)sizeof(task->name), task->name, task->tid);
}

static void put_event(FILE *out, const struct kt_trigger_config *trigger,
		      const struct kt_alert *alert)
{
	const char *duration = KT_DURATION(alert->duration_ns);

	if (alert->task.name[0])
		put_thread(out, &alert->task);
	else if (alert->task.tid)
		fprintf(out, "process %u", alert->task.tid);
	switch (trigger->kind) {
	case KT_TRIGGER_SIGNAL:
		fprintf(out, "%s sent SIGUSR1", alert->task.tid ? "" : "another namespace");
		break;
	case KT_RULE_CALL:
		fprintf(out, " asked for a snapshot, saying \"%s\"", alert->text);
		break;
	case KT_RULE_GPU_HANG:
		fprintf(out, " reported \"%s\"", alert->text);
		break;
	case KT_RULE_INTERVAL:
		fprintf(out, " ended the interval \"%s\" after %s", alert->text, duration);
		break;
	case KT_RULE_RUN_QUEUE:
		fprintf(out, " waited %s for a CPU", duration);
		break;
	case KT_RULE_THROTTLE:
		fprintf(out, "the cgroup with id %llu was throttled for %s", alert->task.cgroup,
			duration);
		break;
	case KT_RULE_OOM_KILL:
		fputs(" was killed for lack of memory", out);
		break;
	case KT_RULE_XID:
		fprintf(out, "the GPU's driver reported \"%s\"", alert->text);
		break;
	default:
		fprintf(out, "%s tasks stalled on %s for too long within %s",
			trigger->stalled[0] == 's' ? "some" : "all", trigger->resource, duration);
	}
}

struct kt_trigger_chunk kt_reason(const struct kt_trigger_config *trigger,
				  const struct kt_alert *alert)
{
	struct kt_trigger_chunk chunk = { .end_ns = alert->end_ns, .tid = alert->task.tid };
	FILE *out = fmemopen(chunk.text, sizeof(chunk.text) - 1, "w");

	if (alert->duration_ns < alert->end_ns)
		chunk.begin_ns = alert->end_ns - alert->duration_ns;
	if (!out)
		return chunk;
	fprintf(out, "Trigger '%s' fired: ", trigger->name);
	put_event(out, trigger, alert);
	if (trigger->cgroup[0])
		fprintf(out, ", in %s", trigger->cgroup);
	if (trigger->threshold_ns)
		fprintf(out, "; the threshold is %s", KT_DURATION(trigger->threshold_ns));
	fputc('.', out);
	fclose(out);
	return chunk;
}
