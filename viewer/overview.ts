// SPDX-License-Identifier: BSD-3-Clause
// How busy the whole machine was, over the whole trace.
import type { Manifest, RowData } from "./manifest";
import { busyShare, settled } from "./query";
import type { Store } from "./store";
import { walk } from "./walk";

export const OVERVIEW_STEPS = 1024;
/** A summary may smear time over this many steps. */
const BLUR_STEPS = 3;
const ROWS_AT_ONCE = 64;

/** The mean number of busy rows in each step of time. */
export interface Overview {
	cpus: Float64Array;
	streams: Float64Array;
}

function addRow(store: Store, row: RowData, work: Float64Array): void {
	const { manifest } = store.source;
	const { durationNs } = manifest;
	const stepNs = durationNs / OVERVIEW_STEPS;
	walk(store, row, 0, durationNs, {
		opens: (grainNs) => grainNs > BLUR_STEPS * stepNs,
		visit(tile, item, fromNs, toNs): void {
			const share = busyShare(manifest, tile, item);
			const [left, right] = [fromNs / stepNs, Math.min(toNs / stepNs, OVERVIEW_STEPS)];
			for (let step = Math.floor(left); share && step < right; step++) {
				work[step] += share * (Math.min(right, step + 1) - Math.max(left, step));
			}
		},
	});
}

async function workOf(store: Store, rows: RowData[]): Promise<Float64Array> {
	const work = new Float64Array(OVERVIEW_STEPS);
	const busy = rows.filter(({ busyNs }) => busyNs);
	for (let i = 0; i < busy.length; i += ROWS_AT_ONCE) {
		const part = await settled(store, () => {
			const sums = new Float64Array(OVERVIEW_STEPS);
			for (const row of busy.slice(i, i + ROWS_AT_ONCE)) addRow(store, row, sums);
			return sums;
		});
		for (const [step, value] of part.entries()) work[step] += value;
		store.endFrame();
	}
	return work;
}

function firstLanes({ gpu }: Manifest): RowData[] {
	return gpu.streams.map(({ lanes, busyNs }) => ({ tile: lanes[0], busyNs }));
}

export async function readOverview(store: Store): Promise<Overview> {
	const { manifest } = store.source;
	return {
		cpus: await workOf(store, manifest.cpus),
		streams: await workOf(store, firstLanes(manifest)),
	};
}
