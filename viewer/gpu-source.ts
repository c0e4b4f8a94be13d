// SPDX-License-Identifier: BSD-3-Clause
// The GPU's part of the manifest. Written by postproc/html/gpu_manifest.c.

export interface Gpu {
	/** Calls and runs for which their row had no lane free. */
	hiddenSpans: number;
	/** Names of functions, and remarks. The first is empty. */
	texts: string[];
	processes: Process[];
	devices: Device[];
	works: Work[];
	streams: Stream[];
	callers: Caller[];
	hangs: Hang[];
}

export type GpuKind = "kernel" | "graph" | "copy" | "memset" | "hostFunction" | "memory" | "other";

/** What a Label has in the rows of streams and calls. A gap has none of it. */
export interface GpuLabel {
	gpu?: "call" | "run";
	kind?: GpuKind;
	captured?: boolean;
	filtered?: boolean;
	startEstimated?: boolean;
	endEstimated?: boolean;
	group?: boolean;
	violation?: boolean;
}

export interface Process {
	name: string;
	pid: number;
	rank?: number;
	/** It told only of collectives, as an MPI rank does. */
	hostbound?: boolean;
	/** As in RowData. */
	host?: string;
}

export interface Device {
	number: number;
	model: string;
}

/** All kernels, or copies and so on, of one name. */
export interface Work {
	name: string;
	kind: GpuKind;
	measuredNs: number;
}

export interface Lanes {
	process: number;
	busyNs: number;
	/** The part of that which is no estimate. */
	measuredNs: number;
	/** It also has work that was not seen to finish. */
	unfinished: boolean;
	/** The top of each lane's pyramid. */
	lanes: number[];
}

export interface Stream extends Lanes {
	id: number;
	device: number;
}

/** A thread that calls CUDA. */
export interface Caller extends Lanes {
	tid: number;
	/** One more than its index among the kernel's threads, or 0. */
	who: number;
	/** Its spans are the thread's collectives, and not its calls of CUDA. */
	collectives?: boolean;
}

export interface Hang {
	stream: number;
	suspects: number;
	started: boolean;
	sinceNs: number;
	noticedNs: number;
	suspect: string | null;
	lastSuspect: string | null;
	lastFinished: string | null;
}

export function callsCuda({ callers, processes }: Gpu): boolean {
	return callers.some(({ process }) => !processes[process].hostbound);
}
