// SPDX-License-Identifier: BSD-3-Clause
// The name, meaning and colours of each category of time. Colours are 0xrrggbb.
// Those that share a row differ by lightness or by blue against yellow, as well as by hue, so
// that colour-blind people can tell them apart. tests/browser/test_palette.py checks that.

export type ByTheme = readonly [light: number, dark: number];

interface Entry {
	title: string;
	meaning: string;
	color: ByTheme;
	stripes?: ByTheme;
}

/** All greens and blues, which no other work on a stream has. */
export const KERNEL_COLORS: ByTheme[] = [
	[0x31a380, 0x31a380],
	[0x1f6f9f, 0x1f6f9f],
	[0x9cd88a, 0x9cd88a],
	[0x5cc8d7, 0x5cc8d7],
	[0x14604a, 0x14604a],
	[0x7fa9ee, 0x7c9dd6],
	[0x4f8a5c, 0x528d5f],
	[0x97e4c8, 0x96e4c8],
	[0x27477f, 0x27477f],
	[0x0b8f95, 0x0b8f95],
	[0xccebb6, 0xcdecb6],
	[0xa9d8f2, 0xa9d8f2],
];

/**
 * By their group in the legend, and then by the names in postproc/html/category.c.
 * A column of pixels stacks them in this order, from the bottom.
 */
export const LOOK_TABLE: Record<string, Record<string, Entry>> = {
	Running: {
		user: { title: "User", meaning: "A program's own code", color: [0x377cd1, 0x4a94f0] },
		call: {
			title: "System call",
			meaning: "The kernel, at a program's request",
			color: [0x4ac197, 0x56d0a5],
		},
		ioctl: {
			title: "GPU driver",
			meaning: "A GPU driver, in an ioctl",
			color: [0x75432b, 0xbe915d],
		},
		kernel: {
			title: "Other kernel",
			meaning: "Kernel threads, and work before a return to user mode",
			color: [0x12625a, 0x1c8976],
		},
		fault: {
			title: "Fault",
			meaning: "Page faults that need no disk, and other exceptions",
			color: [0xcb9afc, 0xceb1f8],
		},
		memoryStall: {
			title: "Memory stall",
			meaning: "The kernel reclaims or compacts memory, or fetches a page from a disk",
			color: [0x6a1b8a, 0xd859bd],
		},
		sched: {
			title: "Scheduler",
			meaning: "Choosing and switching threads",
			color: [0x727a8b, 0x969ca9],
		},
		softirq: {
			title: "Softirq",
			meaning: "Work that an interrupt put off",
			color: [0xfca44f, 0xffad5c],
		},
		irq: {
			title: "Interrupt",
			meaning: "Interrupts and their handlers",
			color: [0xd62b20, 0xf04235],
		},
	},
	Waiting: {
		runnable: {
			title: "Runnable",
			meaning: "A thread that waits for a CPU",
			color: [0xf5d852, 0xd8c22a],
		},
		throttled: {
			title: "Throttled",
			meaning: "A thread whose cgroup has used up its CPU quota",
			color: [0xb79f0a, 0xfff0a0],
		},
		lockWait: {
			title: "Lock or futex",
			meaning: "A thread that waits for a lock or a futex",
			color: [0xf6b6b7, 0x804450],
		},
		diskWait: {
			title: "Disk or memory",
			meaning: "A thread that waits for a disk, for swap or for free memory",
			color: [0xfbe9b9, 0x5d491d],
		},
		gpuWait: {
			title: "GPU",
			meaning: "A thread that waits for a GPU",
			color: [0xcac9ff, 0x403480],
		},
		peerWait: {
			title: "Pipe, network or child",
			meaning: "A thread that waits for a pipe, a socket or a child process",
			color: [0xc8e8ff, 0x194469],
		},
		blocked: {
			title: "Blocked",
			meaning: "A thread that waits to be woken, for a reason that the trace does not show",
			color: [0xd2c2d4, 0x453b4f],
		},
		sleep: {
			title: "Sleep or poll",
			meaning: "A thread that waits for a timer, or for something to do",
			color: [0xecf0f0, 0x1f242d],
		},
		idle: { title: "Idle", meaning: "A CPU with nothing to run", color: [0xf3f3f1, 0x1f232a] },
	},
	"Not measured": {
		inferred: {
			title: "Inferred",
			meaning: "A wait whose start was not recorded, and whose kind follows from how it ended",
			color: [0xf1ead0, 0x2f2c22],
			stripes: [0xc4b67e, 0x6f6743],
		},
		unknown: {
			title: "Unknown or lost",
			meaning: "Time that the trace does not cover",
			color: [0xfff0f3, 0x2e1c22],
			stripes: [0xe58aa0, 0x9c4a60],
		},
		offline: {
			title: "Offline",
			meaning: "A CPU that is off",
			color: [0xc4cad3, 0x3a414c],
			stripes: [0xaab2be, 0x565e6b],
		},
	},
	GPU: {
		gpuKernel: {
			title: "Kernel",
			meaning: "A kernel, in a green or blue by its name",
			color: [0x31a380, 0x31a380],
		},
		graph: { title: "Graph", meaning: "A graph, timed as a whole", color: [0x6a2fb8, 0xb79eff] },
		copy: { title: "Copy", meaning: "A copy of memory", color: [0xf08a24, 0xf59533] },
		memset: { title: "Memset", meaning: "A fill of memory", color: [0xf7dc55, 0xf7e06a] },
		hostFunction: {
			title: "Host function",
			meaning: "A function on the host, which the stream waits for",
			color: [0x7d5230, 0x94623a],
		},
		estimated: {
			title: "Estimated",
			meaning: "Work whose start or end is an estimate, hatched in its own colour",
			color: [0x7d9a8c, 0x7d9a8c],
			stripes: [0xaec0b8, 0xaec0b8],
		},
		group: {
			title: "Not timed",
			meaning: "Launches that were not timed, placed by estimate between those that were",
			color: [0xe4e7f0, 0x2a2f3b],
			stripes: [0xbfc6d9, 0x4b5368],
		},
		noEnd: {
			title: "Not seen to finish",
			meaning: "Launches with no known end, which may or may not have run",
			color: [0xffe9d6, 0x3a2a1c],
			stripes: [0xf7b98a, 0x8a5a30],
		},
		streamIdle: {
			title: "No work",
			meaning: "A stream with no work recorded",
			color: [0xf6f5f3, 0x1f2428],
		},
	},
	"CUDA calls": {
		launch: {
			title: "Launch",
			meaning: "A call that puts work on a stream",
			color: [0x5a4bc4, 0x8577f0],
		},
		sync: { title: "Sync", meaning: "A call that waits for the GPU", color: [0xe3c3a0, 0x775c47] },
		memory: {
			title: "Memory",
			meaning: "A call that allocates, frees, maps or pins",
			color: [0xd78cd0, 0xe0a0d8],
		},
		otherCall: {
			title: "Other call",
			meaning: "Any other call, or a launch that was captured into a graph",
			color: [0x7f8a95, 0x5e6875],
		},
		failedCall: {
			title: "Failed call",
			meaning: "A call that returned an error",
			color: [0xa31226, 0xf0443c],
		},
	},
	Ranks: {
		collective: {
			title: "Collective",
			meaning: "A call of MPI or NCCL that other ranks take part in",
			color: [0x6cc5c9, 0x2a8a90],
		},
	},
	Intervals: {
		marked: {
			title: "Marked",
			meaning: "From a mark to the same mark with a slash before it",
			color: [0xde99c0, 0x904d7b],
		},
		work: {
			title: "Work on a request",
			meaning: "A thread works on a request",
			color: [0x3d4f7c, 0xa9bde8],
		},
		queued: { title: "Queued", meaning: "A request lies in a queue", color: [0xfacb48, 0xd8b030] },
		request: {
			title: "Request unattended",
			meaning: "A request that no thread works on, and that is in no queue",
			color: [0xdadfea, 0x38404e],
		},
		lockHeld: { title: "Lock held", meaning: "A thread holds a lock", color: [0x8e2f52, 0x6a4fc0] },
		lockWanted: {
			title: "Lock wanted",
			meaning: "A thread waits for a lock that another holds",
			color: [0xf5a9b8, 0xd98095],
		},
	},
	"CPU state": {
		steal: {
			title: "Steal",
			meaning: "Time that a hypervisor took. It is placed just before the tick that reported it",
			color: [0xb3402a, 0xe0705a],
			stripes: [0xe0a598, 0x7d3528],
		},
		deepIdle: {
			title: "Deep idle",
			meaning: "An idle state after the first two, which takes longer to leave",
			color: [0x41698c, 0x8fb8d8],
		},
		lightIdle: {
			title: "Light idle",
			meaning: "One of the first two idle states",
			color: [0xb5d3e7, 0x33536b],
		},
	},
	"": {
		frequency: { title: "Frequency", meaning: "The CPU's clock", color: [0x8fa9c9, 0x4f6f99] },
		ipc: {
			title: "Instructions per cycle",
			meaning: "From the CPU's counters, for each span",
			color: [0x86bfa5, 0x3f8568],
		},
		misses: {
			title: "Cache misses",
			meaning: "How often the last-level cache was missed, in each span",
			color: [0xc99bb8, 0x96577f],
		},
		depth: {
			title: "Queue depth",
			meaning: "How many requests lie in a queue",
			color: [0xe0b23c, 0xa8861f],
		},
		blank: { title: "", meaning: "", color: [0xfafbfc, 0x181c23] },
	},
};
