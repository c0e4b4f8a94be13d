// SPDX-License-Identifier: GPL-2.0-only
#include "arch.h"
#include "calls.h"
#include "devices.h"
#include "recorder.h"

void kt_record_call_slowly(const struct pt_regs *regs, int nr, bool compat)
{
	struct kt_other_call call = { .number = nr, .compat = compat };
	u16 first_arg = *kt_call_arg(regs, compat, 0);

	if ((unsigned int)nr < KT_CALL_NUMBERS)
		kt_record_slow((compat ? KT_EV_COMPAT_CALL : KT_EV_CALL) + nr, first_arg);
	else
		kt_record_payload(KT_EV_OTHER_CALL, first_arg, &call, sizeof(call));
}

void kt_record_ioctl(struct file *file, unsigned int cmd)
{
	const struct inode *inode = file_inode(file);
	struct kt_gpu_ioctl ioctl = { .call.command = cmd };
	u32 flags = 0;

	if (S_ISCHR(inode->i_mode))
		ioctl.call.device = new_encode_dev(inode->i_rdev);
	if (ioctl.call.device && kt_describe_gpu_ioctl(file, &ioctl, &flags))
		kt_record_payload(KT_EV_GPU_IOCTL, flags, &ioctl, sizeof(ioctl));
	else
		kt_record_payload(KT_EV_IOCTL, 0, &ioctl.call, sizeof(ioctl.call));
}
