// SPDX-License-Identifier: GPL-2.0-only
/*
 * The kernel always has frame records here, and exports no unwinder that starts from an
 * interrupt's registers. Following the records is cheap enough to need no cache.
 */
#include <linux/module.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>
#include <asm/pointer_auth.h>

#include "kernel_stack.h"

#define MAX_FRAMES 64

struct frame {
	unsigned long next;
	unsigned long return_address;
};

int kt_kernel_stack_init(void)
{
	return 0;
}

void kt_kernel_stack_exit(void)
{
}

static bool is_within(unsigned long at, unsigned long start, size_t bytes)
{
	return at - start <= bytes - sizeof(struct frame);
}

/* A record lies on the thread's stack, or above us on the interrupts'. The outermost is empty. */
static bool read_frame(unsigned long at, struct frame *frame)
{
	if (!IS_ALIGNED(at, sizeof(long)) || at == (unsigned long)task_pt_regs(current)->stackframe)
		return false;
	if (is_within(at, (unsigned long)task_stack_page(current), THREAD_SIZE)) {
		frame->next = READ_ONCE_NOCHECK(((struct frame *)at)->next);
		frame->return_address = READ_ONCE_NOCHECK(((struct frame *)at)->return_address);
		return true;
	}
	return is_within(at, current_stack_pointer, IRQ_STACK_SIZE) &&
	       !copy_from_kernel_nofault(frame, (void *)at, sizeof(*frame));
}

static __always_inline void add_callers(struct kt_capture *capture, unsigned long frame_pointer)
{
	struct frame frame = { frame_pointer };

	for (int i = 0; i < MAX_FRAMES && read_frame(frame.next, &frame); i++) {
		unsigned long address = ptrauth_strip_kernel_insn_pac(frame.return_address);

		if (!address)
			break;
		if (!within_module(address, THIS_MODULE))
			kt_capture_add(capture, kt_kernel_word(&capture->places, address - 1));
	}
}

void kt_add_interrupted_stack(struct kt_capture *capture, struct pt_regs *regs)
{
	kt_capture_add(capture, kt_kernel_word(&capture->places, regs->pc));
	add_callers(capture, regs->regs[29]);
}

void kt_add_leaving_stack(struct kt_capture *capture)
{
	add_callers(capture, (unsigned long)__builtin_frame_address(0));
}
