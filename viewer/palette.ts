// SPDX-License-Identifier: BSD-3-Clause
// How everything looks. Colours are 0xrrggbb.

export const THEME = { ink: 0x1d2633, faint: 0x667184, rule: 0xe3e7ed, paper: 0xffffff };
export const MARK_COLOR = 0xb0156b;
export const HANG_COLOR = 0xd11a1a;
export const TRIGGER_COLOR = 0xe8590c;
export const BLANK_INK = 0xaab2be;
export const FONT = "11px system-ui, sans-serif";

export interface Look {
	title: string;
	meaning: string;
	color: number;
	/** For time that was not measured. */
	stripes?: number;
	/** For a category whose colour depends on the name. */
	shades?: number[];
	/** Its line of the legend, if it is not a CPU's or a thread's. */
	rows?: "GPU" | "CUDA calls";
}

export interface ArrowStyle {
	color: number;
	dashes: number[];
}

export const WAKEUP_ARROW: ArrowStyle = { color: THEME.ink, dashes: [] };
export const LAUNCH_ARROW: ArrowStyle = { color: 0x3a2a8c, dashes: [] };
export const WAIT_ARROW: ArrowStyle = { color: 0x9a3f00, dashes: [4, 2] };

/** All greens and blues, which no other work on a stream has. */
export const KERNEL_SHADES = [
	0x2f9e5b, 0x1f6f9f, 0x9ccb4a, 0x5cc8d7, 0x14604a, 0x7fa9ee, 0x5f8a1c, 0x86dcb0, 0x27478f,
	0x12959b, 0xc6df86, 0xa9d8f2,
];

/** By the names in postproc/html/category.c. */
export const LOOKS: Record<string, Look> = {
	user: { title: "User", meaning: "A program's own code", color: 0x3b7fd4 },
	call: { title: "System call", meaning: "The kernel, at a program's request", color: 0x4cc38a },
	ioctl: { title: "GPU driver", meaning: "A GPU driver, in an ioctl", color: 0xb5651d },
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

	gpuKernel: {
		title: "Kernel",
		meaning: "A kernel, in a green or blue by its name",
		color: KERNEL_SHADES[0],
		shades: KERNEL_SHADES.slice(0, 4),
		rows: "GPU",
	},
	graph: { title: "Graph", meaning: "A graph, timed as a whole", color: 0x8250c8, rows: "GPU" },
	copy: { title: "Copy", meaning: "A copy of memory", color: 0xf08a24, rows: "GPU" },
	memset: { title: "Memset", meaning: "A fill of memory", color: 0xe86aae, rows: "GPU" },
	hostFunction: {
		title: "Host function",
		meaning: "A function on the host, which the stream waits for",
		color: 0x8d6748,
		rows: "GPU",
	},
	estimated: {
		title: "Estimated",
		meaning: "Work whose start or end is an estimate, hatched in its own colour",
		color: 0x7d9a8c,
		stripes: paler(0x7d9a8c),
		rows: "GPU",
	},
	group: {
		title: "Not timed",
		meaning: "Launches that were not timed, placed by estimate between those that were",
		color: 0xe4e7f0,
		stripes: 0xbfc6d9,
		rows: "GPU",
	},
	noEnd: {
		title: "Not seen to finish",
		meaning: "Launches with no known end, which may or may not have run",
		color: 0xffe9d6,
		stripes: 0xf7b98a,
		rows: "GPU",
	},
	streamIdle: {
		title: "No work",
		meaning: "A stream with no work recorded",
		color: 0xf1f3f1,
		rows: "GPU",
	},

	launch: {
		title: "Launch",
		meaning: "A call that puts work on a stream",
		color: 0x5a4bc4,
		rows: "CUDA calls",
	},
	sync: {
		title: "Sync",
		meaning: "A call that waits for the GPU",
		color: 0xe3c3a0,
		rows: "CUDA calls",
	},
	memory: {
		title: "Memory",
		meaning: "A call that allocates, frees, maps or pins",
		color: 0xc774c9,
		rows: "CUDA calls",
	},
	otherCall: {
		title: "Other call",
		meaning: "Any other call, or a launch that was captured into a graph",
		color: 0x9aa5b8,
		rows: "CUDA calls",
	},
	failedCall: {
		title: "Failed call",
		meaning: "A call that returned an error",
		color: 0xa31226,
		rows: "CUDA calls",
	},
	blank: { title: "", meaning: "", color: 0xfafbfc, rows: "CUDA calls" },
};

export function paler(color: number): number {
	const channel = (shift: number): number =>
		Math.round(0.62 * ((color >> shift) & 255) + 0.38 * 255) << shift;
	return channel(16) | channel(8) | channel(0);
}

export type Paint = Pick<Look, "color" | "stripes" | "shades">;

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
