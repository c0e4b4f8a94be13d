// SPDX-License-Identifier: BSD-3-Clause
// What postproc/html/manifest.c writes. Times are nanoseconds since the start of the window.
import type { Gpu, GpuLabel } from "./gpu-source";
import type { Stretch } from "./view";

export interface Manifest {
	file: string;
	host: string;
	/** These two are set by the viewer, in a timeline that joins several. The ranks come first. */
	hosts?: string[];
	leadingRanks?: number[];
	kernel: string;
	cpuModel: string;
	/** Unix time of time 0: whole milliseconds, and the nanoseconds beyond them. */
	wallMs?: number;
	wallNs?: number;
	durationNs: number;
	events: number;
	spans: number;
	lost: number | null;
	damaged: boolean;
	/** The kernel lacked the patch. A note says what is unseen. */
	fromTracepoints?: boolean;
	notes: string[];
	trigger?: Trigger;
	categories: Category[];
	labels: Label[];
	cpus: Cpu[];
	threads: Thread[];
	tracks: Track[];
	lists: Record<ListName, Extent[]>;
	stacks: StackTable;
	stalls: Stall[];
	/** Longest first. */
	findings: Finding[];
	gpu: Gpu;
}

export type ListName =
	| "marks"
	| "wakeups"
	| "samples"
	| "launches"
	| "waits"
	| "ranges"
	| "chapters"
	| "indexed";

/** A tile of one of the lists. */
export interface Extent extends Stretch {
	tile: number;
	count: number;
}

/** Why a snapshot was taken. Its times may lie outside the window. */
export interface Trigger extends Stretch {
	text: string;
	/** An index into the threads. */
	thread?: number;
	/** Where that ran, nearest to the end. */
	cpu?: number;
	/** Set by the viewer for a step of a job: the words for it. */
	step?: { title: string; whose: string; remark: string };
}

export interface Category {
	name: string;
	busy: boolean;
	/** Its spans have a value in place of a thread. A summary has their mean, or the most. */
	gauge?: "mean" | "most";
}

export interface Label extends GpuLabel {
	name: string;
	/** The call or fault that a blocked thread is in. */
	inside?: string;
	category: number;
	/** Set for a thread's time off the CPUs: the word that `kutrace why` has for its reason. */
	cause?: string;
	/** Set for what a program said of its own work. */
	interval?: "marked" | "request" | "work" | "queued" | "lockWanted" | "lockHeld";
	/** An interval's first span, which has the facts of the whole. */
	first?: boolean;
	major?: boolean;
	hasArgument?: boolean;
	returns?: boolean;
	wide?: boolean;
	inferred?: boolean;
	unfinished?: boolean;
	unbegun?: boolean;
}

export interface RowData {
	busyNs: number;
	/** The top of its pyramid, unless it has no spans. */
	tile?: number;
	/** Set by the viewer for a row that has only this part of the pyramid. */
	within?: Stretch;
	/** Set by the viewer, in a timeline that joins several: its host, and what that has traced. */
	host?: string;
	window?: Stretch;
}

export interface Cpu extends RowData {
	/** On its host, if it has one. */
	number?: number;
}

export interface Thread extends RowData {
	tid: number;
	pid?: number;
	name?: string;
	/** As its container sees them, where they differ. */
	nsTid?: number;
	nsPid?: number;
	cgroup?: string;
	kthread?: boolean;
}

/** Rows beside those of CPUs, threads and the GPU. */
export interface Track {
	kind:
		| "requests"
		| "queue"
		| "lock"
		| "intervals"
		| "frequency"
		| "idleState"
		| "steal"
		| "ipc"
		| "misses";
	name: string;
	/** Whose it is, if anyone's. The thread is an index. */
	cpu?: number;
	thread?: number;
	busyNs: number;
	/** The top tile of each. */
	lanes: number[];
	/** The largest value in its first lane, if that is a gauge. */
	peak?: number;
}

/** Stacks count from 1, and lie in order in these tiles. */
export interface StackTable {
	tiles: number[];
	perTile: number;
	/** The time that one sample stands for. */
	sampleNs: number;
	/** False if there are PC samples alone. */
	recorded: boolean;
}

/** A span that is rare for its length, which is drawn however narrow it is. */
export interface Stall extends Stretch {
	label: number;
	cpu?: number;
	thread?: number;
}

/** One of the slowest intervals, with what its time went to. */
export interface Finding extends Stretch {
	kind: "marked" | "request" | "trigger";
	name: string;
	/** A request's, in decimal. */
	id?: string;
	thread?: number;
	/** All the whole intervals with its name, if there are any. */
	alike?: { count: number; meanNs: number };
	/** It reaches outside the trace. */
	cutOff: boolean;
	/** Largest first. Past the hundredth they are left out. */
	causes: FindingCause[];
	/** Has the steps of its critical path, with the shortest left out if it is `coarse`. */
	pathTile: number;
	coarse: boolean;
}

export interface FindingCause {
	cause: string;
	category: number;
	thread?: number;
	ns: number;
	sentence: string;
}
