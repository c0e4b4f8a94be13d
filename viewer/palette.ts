// SPDX-License-Identifier: BSD-3-Clause
// How everything looks. Colours are 0xrrggbb.

export const THEME = { ink: 0x1d2633, faint: 0x667184, rule: 0xe3e7ed, paper: 0xffffff };
export const MARK_COLOR = 0xb0156b;
export const BLANK_INK = 0xaab2be;
export const FONT = "11px system-ui, sans-serif";

export interface Look {
	title: string;
	meaning: string;
	color: number;
	/** For time that was not measured. */
	stripes?: number;
}

/** By the names in postproc/html/category.c. */
export const LOOKS: Record<string, Look> = {
	user: { title: "User", meaning: "A program's own code", color: 0x3b7fd4 },
	call: { title: "System call", meaning: "The kernel, at a program's request", color: 0x4cc38a },
	kernel: {
		title: "Other kernel",
		meaning: "Kernel threads, and work before a return to user mode",
		color: 0x146b63,
	},
	fault: { title: "Fault", meaning: "Page faults and other exceptions", color: 0xa873e8 },
	sched: { title: "Scheduler", meaning: "Choosing and switching threads", color: 0x737b8c },
	softirq: { title: "Softirq", meaning: "Work that an interrupt put off", color: 0xf79646 },
	irq: { title: "Interrupt", meaning: "Interrupts and their handlers", color: 0xd92b2b },
	runnable: { title: "Runnable", meaning: "A thread that waits for a CPU", color: 0xfbdf74 },
	unknown: {
		title: "Unknown or lost",
		meaning: "Time that the trace does not cover",
		color: 0xfff0f3,
		stripes: 0xf0b3c0,
	},
	offline: { title: "Offline", meaning: "A CPU that is off", color: 0xc4cad3, stripes: 0xaab2be },
	blocked: { title: "Blocked", meaning: "A thread that waits to be woken", color: 0xe6ebf3 },
	idle: { title: "Idle", meaning: "A CPU with nothing to run", color: 0xf2f2f0 },
};

export function css(color: number): string {
	return `#${color.toString(16).padStart(6, "0")}`;
}

export function inkOn(color: number): number {
	const luma = 0.3 * (color >> 16) + 0.59 * ((color >> 8) & 255) + 0.11 * (color & 255);
	return luma < 130 ? THEME.paper : THEME.ink;
}

const GOLDEN_ANGLE_TURNS = 0.381966;

/** Pale, so as not to be taken for a category. Neighbours in rank differ most. */
export function threadColor(rank: number): number {
	const channel = (phase: number): number =>
		Math.round(214 + 36 * Math.cos(2 * Math.PI * (rank * GOLDEN_ANGLE_TURNS + phase)));
	return (channel(0.42) << 16) | (channel(0.75) << 8) | channel(0.08);
}
