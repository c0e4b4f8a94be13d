// SPDX-License-Identifier: BSD-3-Clause
// All that the viewer knows of a trace comes through a TileSource.
// Times are nanoseconds since the start of the trace's window.
import type { Gpu, GpuLabel } from "./gpu-source";

export interface TileSource {
	readonly manifest: Manifest;
	readonly marks: readonly Extent[];
	readonly wakeups: readonly Extent[];
	readonly launches: readonly Extent[];
	readonly waits: readonly Extent[];
	readonly ranges: readonly Extent[];
	/** The uncompressed bytes of a tile. */
	read(tile: number): Promise<Uint8Array>;
}

/** A tile of one of those lists. */
export interface Extent {
	tile: number;
	startNs: number;
	endNs: number;
	count: number;
}

/** Written by postproc/html/manifest.c. */
export interface Manifest {
	file: string;
	host: string;
	kernel: string;
	cpuModel: string;
	wallMs?: number;
	durationNs: number;
	events: number;
	spans: number;
	lost: number | null;
	damaged: boolean;
	notes: string[];
	trigger?: Trigger;
	categories: Category[];
	labels: Label[];
	cpus: RowData[];
	threads: Thread[];
	gpu: Gpu;
}

/** Why a snapshot was taken. Its times may lie outside the window. */
export interface Trigger {
	text: string;
	startNs: number;
	endNs: number;
	/** An index into the threads. */
	thread?: number;
	/** Where that ran, nearest to the end. */
	cpu?: number;
}

export interface Category {
	name: string;
	busy: boolean;
}

export interface Label extends GpuLabel {
	name: string;
	/** The call or fault that a blocked thread is in. */
	inside?: string;
	category: number;
	hasArgument?: boolean;
	returns?: boolean;
	wide?: boolean;
	inferred?: boolean;
	unfinished?: boolean;
}

export interface RowData {
	busyNs: number;
	/** The top of its pyramid, unless it has no spans. */
	tile?: number;
}

export interface Thread extends RowData {
	tid: number;
	pid?: number;
	name?: string;
}
