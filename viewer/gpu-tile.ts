// SPDX-License-Identifier: BSD-3-Clause
// Decodes the details that postproc/html/gpu_rows.c gives each call and run.
import { Column } from "./columns";
import { ITEM_SPAN, type RowTile } from "./row-tile";
import type { Label } from "./source";

/** Sizes are all 0 where they are not known. */
export interface Sizes {
	shape?: { grid: number[]; block: number[]; registers: number; sharedBytes: number };
	bytes?: number;
}

/** Its times are the true ones, of which the row may show only a part. */
interface Interval extends Sizes {
	startNs: number;
	endNs: number;
}

export interface Call extends Interval {
	stream?: number;
	result: number;
}

export interface Run extends Interval {
	/** Undefined where there is no bound. */
	startErrorNs?: number;
	endErrorNs?: number;
	launches: number;
	/** This and `api` are indexes of texts. */
	remark: number;
	launch?: { caller: number; api: number; latencyNs: number };
}

/** How many of its details are sizes. */
export function sizesIn({ kind }: Label): number {
	if (kind === "kernel") return 8;
	return kind === "copy" || kind === "memset" || kind === "memory" ? 1 : 0;
}

function readSizes(details: Column, label: Label): Sizes {
	const sizes = Array.from({ length: sizesIn(label) }, () => details.next());
	if (label.kind !== "kernel") return sizes.length ? { bytes: sizes[0] } : {};
	const [registers, sharedBytes] = sizes.slice(6);
	return { shape: { grid: sizes.slice(0, 3), block: sizes.slice(3, 6), registers, sharedBytes } };
}

function readOptional(details: Column): number | undefined {
	const stored = details.next();
	return stored ? stored - 1 : undefined;
}

function readCall(details: Column, interval: Interval): Call {
	return { ...interval, stream: readOptional(details), result: details.next() };
}

function readRun(details: Column, interval: Interval): Run {
	const run: Run = {
		...interval,
		startErrorNs: readOptional(details),
		endErrorNs: readOptional(details),
		launches: details.next(),
		remark: details.next(),
	};
	const caller = readOptional(details);
	if (caller !== undefined) {
		run.launch = { caller, api: details.next(), latencyNs: details.nextSigned() };
	}
	return run;
}

/** Only a pointer needs them, so they are kept as bytes and read from the tile's start. */
export function readDetails(tile: RowTile, item: number, labels: Label[]): Call | Run | undefined {
	const details = new Column(tile.gpuDetails);
	let found: Call | Run | undefined;
	for (let i = 0; i <= item && !details.done; i++) {
		const label = labels[tile.what[i] - ITEM_SPAN];
		if (!label.gpu) continue;
		const read = (label.gpu === "run" ? readRun : readCall)(details, {
			startNs: tile.starts[i] + details.nextSigned(),
			endNs: tile.starts[i + 1] + details.nextSigned(),
			...readSizes(details, label),
		});
		if (i === item) found = read;
	}
	return found;
}
