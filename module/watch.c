// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cgroup.h>
#include <linux/cred.h>
#include <linux/jhash.h>
#include <linux/mutex.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "clock.h"
#include "stopwatch.h"
#include "tasks.h"
#include "watch.h"

#define QUEUED_BITS 16
#define TAG_BITS (KT_TID_BITS - QUEUED_BITS)
#define TAG_MASK ((1U << TAG_BITS) - 1)
#define HANDOVER_KEY BIT_ULL(KT_TID_BITS)
#define THROTTLE_KEY_CPU_SHIFT 48

struct armed_rule {
	struct kt_rule rule;
	atomic64_t hits; /* whoever takes this from 0 writes @alert, and then sets @ready */
	bool ready;
	struct kt_alert alert;
};

struct watch {
	const void *owner;
	u32 kinds; /* a bit for each that has a rule */
	size_t count;
	struct armed_rule rules[];
};

struct hit {
	enum kt_rule_kind kind;
	u64 duration_ns;
	struct task_struct *task;
	struct cgroup *cgroup; /* if NULL, the task's */
	const char *text;
	size_t bytes;
};

DEFINE_STATIC_KEY_FALSE(kt_run_queue_key);

static DEFINE_MUTEX(lock);
static struct watch __rcu *armed;

/* When each thread became runnable, above its tid's high bits. Two that collide go untimed. */
static u64 queued[1 << QUEUED_BITS];
static s64 least_wait __read_mostly; /* shifted likewise */

#define for_each_rule(each, watch)                                                             \
	for (struct armed_rule *each = (watch)->rules; each < (watch)->rules + (watch)->count; \
	     each++)

static bool label_fits(const struct kt_rule *rule, const char *text, size_t bytes)
{
	size_t len = strnlen(rule->label, sizeof(rule->label));

	if (len && rule->label[len - 1] == '*')
		return bytes >= len - 1 && !memcmp(text, rule->label, len - 1);
	return !len || (bytes == len && !memcmp(text, rule->label, len));
}

static bool cgroup_fits(const struct kt_rule *rule, const struct hit *hit)
{
#ifdef CONFIG_CGROUPS
	struct cgroup *cgroup = hit->task ? task_dfl_cgroup(hit->task) : hit->cgroup;

	for (; cgroup && rule->cgroup; cgroup = cgroup_parent(cgroup))
		if (cgroup_id(cgroup) == rule->cgroup)
			return true;
#endif
	return !rule->cgroup || hit->kind == KT_RULE_XID;
}

static void leave_alert(struct armed_rule *each, const struct hit *hit)
{
	struct kt_alert *alert = &each->alert;

	memset(alert, 0, sizeof(*alert));
	alert->end_ns = ktime_get_mono_fast_ns();
	alert->duration_ns = hit->duration_ns;
	if (hit->task)
		kt_task_identify(hit->task, hit->task->comm, &alert->task);
	else if (hit->cgroup)
		alert->task.cgroup = cgroup_id(hit->cgroup);
	memcpy(alert->text, hit->text ?: "", min(hit->bytes, sizeof(alert->text) - 1));
	/* Pairs with take_alert(). */
	smp_store_release(&each->ready, true);
}

static void judge(const struct hit *hit)
{
	struct watch *watch;

	guard(rcu)();
	watch = rcu_dereference(armed);
	if (!watch)
		return;
	for_each_rule(each, watch) {
		const struct kt_rule *rule = &each->rule;

		if (rule->kind == hit->kind && hit->duration_ns >= rule->threshold_ns &&
		    label_fits(rule, hit->text, hit->bytes) && cgroup_fits(rule, hit) &&
		    atomic64_inc_return(&each->hits) == 1)
			leave_alert(each, hit);
	}
}

/* Whether any rule could be hit by this kind and text. */
static bool cares(const struct hit *hit)
{
	struct watch *watch;

	guard(rcu)();
	watch = rcu_dereference(armed);
	if (!watch || !(watch->kinds & BIT(hit->kind)))
		return false;
	for_each_rule(each, watch)
		if (each->rule.kind == hit->kind && label_fits(&each->rule, hit->text, hit->bytes))
			return true;
	return false;
}

static void judge_timed(struct hit *hit, s64 duration_ns)
{
	hit->duration_ns = duration_ns;
	if (duration_ns >= 0)
		judge(hit);
}

void kt_watch_event(enum kt_rule_kind kind, struct task_struct *task, const char *text,
		    size_t bytes)
{
	judge(&(struct hit){ .kind = kind, .task = task, .text = text, .bytes = bytes });
}

/* Says that the interval which began at @start was ended by another thread. */
static u64 handover_key(u64 label_key, s64 start)
{
	return label_key | HANDOVER_KEY | (start & KT_TID_MASK);
}

/* An end closes its own thread's interval if there is one, and otherwise the user's latest. */
static s64 end_interval(u64 label_key)
{
	s64 own = kt_stopwatch_stop(label_key | current->pid);
	s64 latest = kt_stopwatch_stop(label_key);

	if (own >= 0 && kt_stopwatch_stop(handover_key(label_key, own)) != own)
		return kt_stopwatch_ns_since(own);
	if (latest >= 0)
		kt_stopwatch_start(handover_key(label_key, latest), latest);
	return kt_stopwatch_ns_since(latest);
}

void kt_watch_mark(const char *text, size_t bytes, bool is_recorded)
{
	bool ends = text[0] == '/';
	struct hit hit = { KT_RULE_INTERVAL, 0, current, NULL, text + ends, bytes - ends };
	u64 label_key;

	if (!cares(&hit))
		return;
	label_key = (u64)jhash(hit.text, hit.bytes, __kuid_val(current_uid())) << (KT_TID_BITS + 1);
	if (ends) {
		judge_timed(&hit, end_interval(label_key));
	} else if (is_recorded) {
		s64 now = kt_stopwatch_now();

		kt_stopwatch_start(label_key | current->pid, now);
		kt_stopwatch_start(label_key, now);
	} else {
		/* An earlier start would otherwise seem to be this one. */
		kt_stopwatch_stop(label_key | current->pid);
		kt_stopwatch_stop(label_key);
	}
}

void kt_watch_throttle(struct cgroup *cgroup, int cpu, bool throttled)
{
	struct hit hit = { .kind = KT_RULE_THROTTLE, .cgroup = cgroup };
	u64 key = ~(cgroup_id(cgroup) ^ (u64)cpu << THROTTLE_KEY_CPU_SHIFT);

	if (!cares(&hit))
		return;
	if (throttled)
		kt_stopwatch_start(key, kt_stopwatch_now());
	else
		judge_timed(&hit, kt_stopwatch_ns_since(kt_stopwatch_stop(key)));
}

static __always_inline u64 stamp(u64 ticks, u32 tid)
{
	return ticks << TAG_BITS | tid >> QUEUED_BITS;
}

static __always_inline u64 *place_of(u32 tid)
{
	return &queued[tid % ARRAY_SIZE(queued)];
}

static __always_inline u64 read_ticks(void)
{
	return likely(kt_clock_is_counter) ? kt_counter_ticks() : kt_clock_ticks();
}

void kt_watch_wakeup(const struct task_struct *task)
{
	WRITE_ONCE(*place_of(task->pid), stamp(read_ticks(), task->pid));
}

/* A thread that asked to run only on an idle CPU has nothing to complain of. */
static noinline void judge_wait(struct task_struct *task, u64 waited)
{
	struct hit hit = { .kind = KT_RULE_RUN_QUEUE, .task = task };

	if (!(waited & TAG_MASK) && task->policy != SCHED_IDLE)
		judge_timed(&hit, kt_clock_ticks_to_ns(waited >> TAG_BITS));
}

void kt_watch_switch(const struct task_struct *preempted, struct task_struct *next)
{
	u64 ticks = read_ticks(), since;

	if (preempted && preempted->pid)
		WRITE_ONCE(*place_of(preempted->pid), stamp(ticks, preempted->pid));
	if (!next->pid)
		return;
	since = READ_ONCE(*place_of(next->pid));
	WRITE_ONCE(*place_of(next->pid), 0);
	if (unlikely((s64)(stamp(ticks, next->pid) - since) >= READ_ONCE(least_wait)) && since)
		judge_wait(next, stamp(ticks, next->pid) - since);
}

static struct watch *current_watch(void)
{
	return rcu_dereference_protected(armed, lockdep_is_held(&lock));
}

static void set_least_wait(struct watch *watch)
{
	u64 least_ns = KT_MAX_HISTORY_NS;

	for (size_t i = 0; watch && i < watch->count; i++)
		if (watch->rules[i].rule.kind == KT_RULE_RUN_QUEUE)
			least_ns = min(least_ns, watch->rules[i].rule.threshold_ns);
	WRITE_ONCE(least_wait, kt_clock_ns_to_ticks(least_ns) << TAG_BITS);
}

/* What was started while nobody would see its end must not seem long. */
void kt_watch_reset(void)
{
	guard(mutex)(&lock);
	memset(queued, 0, sizeof(queued));
	kt_stopwatch_clear();
	set_least_wait(current_watch());
}

static void replace(struct watch *watch)
{
	struct watch *old = current_watch();

	WRITE_ONCE(least_wait, S64_MAX);
	if (!old)
		kt_stopwatch_clear();
	rcu_assign_pointer(armed, watch);
	if (!watch || !(watch->kinds & BIT(KT_RULE_RUN_QUEUE))) {
		static_branch_disable(&kt_run_queue_key);
	} else if (!static_key_enabled(&kt_run_queue_key)) {
		/* The key's sites come alive one by one, so what they leave meanwhile is void. */
		static_branch_enable(&kt_run_queue_key);
		memset(queued, 0, sizeof(queued));
	}
	set_least_wait(watch);
	synchronize_rcu();
	kvfree(old);
}

static int read_rules(struct watch *watch, const struct kt_rule __user *from)
{
	for_each_rule(each, watch) {
		if (copy_from_user(&each->rule, from++, sizeof(each->rule)))
			return -EFAULT;
		if (each->rule.kind >= KT_RULE_KINDS || each->rule.reserved)
			return -EINVAL;
		watch->kinds |= BIT(each->rule.kind);
	}
	return 0;
}

int kt_watch_arm(const void *owner, const struct kt_array *rules)
{
	struct watch *watch;
	int err;

	if (rules->count > KT_MAX_RULES)
		return -E2BIG;
	guard(mutex)(&lock);
	if (current_watch() && current_watch()->owner != owner)
		return -EBUSY;
	watch = kvzalloc(struct_size(watch, rules, rules->count), GFP_KERNEL);
	if (!watch)
		return -ENOMEM;
	watch->owner = owner;
	watch->count = rules->count;
	err = read_rules(watch, u64_to_user_ptr(rules->items));
	if (err)
		kvfree(watch);
	else
		replace(watch);
	return err;
}

void kt_watch_disarm(const void *owner)
{
	guard(mutex)(&lock);
	if (current_watch() && current_watch()->owner == owner)
		replace(NULL);
}

static void take_alert(struct armed_rule *each, struct kt_alert *alert)
{
	memset(alert, 0, sizeof(*alert));
	/* Pairs with leave_alert(). */
	if (!smp_load_acquire(&each->ready))
		return;
	*alert = each->alert;
	each->ready = false;
	alert->hits = atomic64_xchg(&each->hits, 0);
}

int kt_watch_give_alerts(const void *owner, const struct kt_array *room)
{
	struct kt_alert __user *to = u64_to_user_ptr(room->items);
	struct kt_alert alert;
	struct watch *watch;

	guard(mutex)(&lock);
	watch = current_watch();
	if (watch && watch->owner != owner)
		return -EBUSY;
	if (!watch || room->count != watch->count)
		return -EINVAL;
	for_each_rule(each, watch) {
		take_alert(each, &alert);
		if (copy_to_user(to++, &alert, sizeof(alert)))
			return -EFAULT;
	}
	return 0;
}
