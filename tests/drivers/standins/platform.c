// SPDX-License-Identifier: GPL-2.0-only
/*
 * What an emulated machine lacks: drivers for frequency and idle states, and a hypervisor that
 * steals time. Writes to its parameters also stage a contended mutex, and wakeups around a timer.
 */
#include <linux/cpufreq.h>
#include <linux/cpuidle.h>
#include <linux/delay.h>
#include <linux/irq_work.h>
#include <linux/kernel_stat.h>
#include <linux/module.h>
#include <linux/timer.h>

static struct cpufreq_frequency_table frequencies[] = {
	{ .frequency = 800000 },
	{ .frequency = 2400000 },
	{ .frequency = CPUFREQ_TABLE_END },
};

static int init_policy(struct cpufreq_policy *policy)
{
	policy->freq_table = frequencies;
	policy->cur = frequencies[0].frequency;
	return 0;
}

static int set_frequency(struct cpufreq_policy *policy, unsigned int index)
{
	return 0;
}

static struct cpufreq_driver frequency_driver = {
	.name = KBUILD_MODNAME,
	.init = init_policy,
	.verify = cpufreq_generic_frequency_table_verify,
	.target_index = set_frequency,
};

static int doze(struct cpuidle_device *device, struct cpuidle_driver *driver, int index)
{
	raw_safe_halt();
	raw_local_irq_disable();
	return index;
}

static struct cpuidle_driver idle_driver = {
	.name = KBUILD_MODNAME,
	.owner = THIS_MODULE,
	.states = { { .name = "nap", .enter = doze },
		    { .name = "slumber",
		      .enter = doze,
		      .exit_latency = 1,
		      .target_residency = 2 } },
	.state_count = 2,
};

static void add_steal(void *ms)
{
	kcpustat_this_cpu->cpustat[CPUTIME_STEAL] += *(u32 *)ms * NSEC_PER_MSEC;
}

static int steal(const char *text, const struct kernel_param *param)
{
	u32 ms;

	return kstrtou32(text, 10, &ms) ?: smp_call_function_single(1, add_steal, &ms, true);
}

/* The kernel holds a mutex around each write to a module's parameters. */
static int hold(const char *text, const struct kernel_param *param)
{
	set_current_state(TASK_INTERRUPTIBLE);
	schedule();
	return 0;
}

static struct task_struct *sleeper;
static bool nests, is_woken;

static void wake(struct irq_work *work)
{
	wake_up_process(sleeper);
	WRITE_ONCE(is_woken, true);
}

static struct irq_work nested = IRQ_WORK_INIT_HARD(wake);

static void expire(struct timer_list *timer)
{
	if (nests)
		irq_work_queue(&nested);
	else
		wake(NULL);
	while (!READ_ONCE(is_woken))
		cpu_relax();
}

static DEFINE_TIMER(timer, expire);

/* A timer's function wakes the writer; or with 1, an interrupt inside that function does. */
static int await_timer(const char *text, const struct kernel_param *param)
{
	nests = text[0] == '1';
	is_woken = false;
	sleeper = current;
	preempt_disable();
	set_current_state(TASK_UNINTERRUPTIBLE);
	mod_timer(&timer, jiffies + 2);
	preempt_enable();
	schedule();
	timer_delete_sync(&timer);
	irq_work_sync(&nested);
	return 0;
}

module_param_call(steal, steal, NULL, NULL, 0200);
module_param_call(hold, hold, NULL, NULL, 0200);
module_param_call(await_timer, await_timer, NULL, NULL, 0200);

static int __init platform_init(void)
{
	int err = cpuidle_register(&idle_driver, NULL);

	if (err)
		return err;
	err = cpufreq_register_driver(&frequency_driver);
	if (err)
		cpuidle_unregister(&idle_driver);
	return err;
}

module_init(platform_init);
MODULE_DESCRIPTION("Stands in for a machine's power management in tests");
MODULE_LICENSE("GPL");
