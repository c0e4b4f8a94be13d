// SPDX-License-Identifier: BSD-3-Clause
// Exact answers about a row. They hold once the store is no longer waiting.

import type { Label, Manifest, RowData } from "./manifest";
import { ITEM_RUN, ITEM_SPAN, type RowTile } from "./row-tile";
import type { Store } from "./store";
import { walk } from "./walk";

export interface Span {
	startNs: number;
	endNs: number;
	label: Label;
	/** One more than the thread's index, for a span on a CPU, or the work's; otherwise 0. */
	who: number;
	/** Set for a span that a thread's row has from a CPU's. */
	cpu?: number;
	argument: number;
	result: number;
	tile: RowTile;
	item: number;
}

/** Asks again until the store has every tile that the answer needs. */
export async function settled<T>(store: Store, ask: () => T): Promise<T> {
	for (;;) {
		const answer = ask();
		if (!store.waiting) return answer;
		await store.loaded();
	}
}

export function spanAt(store: Store, row: RowData, timeNs: number): Span | undefined {
	let span: Span | undefined;
	walk(store, row, Math.floor(timeNs), Math.floor(timeNs) + 1, {
		opens: () => true,
		visit(tile, item, _from, _to, cpu): void {
			if (tile.what[item] < ITEM_SPAN) return;
			span = {
				startNs: tile.starts[item],
				endNs: tile.starts[item + 1],
				label: store.source.manifest.labels[tile.what[item] - ITEM_SPAN],
				who: tile.who[item],
				cpu,
				argument: tile.argument[item],
				result: tile.result[item],
				tile,
				item,
			};
		},
	});
	return span;
}

/** When a thread came onto the CPU that it is on at a time, if it is on one. */
export function runStart(store: Store, thread: RowData, timeNs: number): number | undefined {
	let startNs: number | undefined;
	walk(store, thread, timeNs, timeNs + 1, {
		opens: () => true,
		shutRuns: true,
		visit(tile, item): void {
			if (tile.what[item] === ITEM_RUN) startNs = tile.starts[item];
		},
	});
	return startNs;
}

/** How much of an item's time is work, from 0 to 1. */
export function busyShare({ categories }: Manifest, tile: RowTile, item: number): number {
	let busyNs = 0;
	for (let i = tile.firstShare[item]; i < tile.firstShare[item + 1]; i++) {
		if (categories[tile.shareCategory[i]].busy) busyNs += tile.shareNs[i];
	}
	return busyNs && busyNs / tile.durationNs(item);
}

/** Nanoseconds in each category. Only the tiles at the two ends of the range are opened. */
export function timeByCategory(store: Store, row: RowData, fromNs: number, toNs: number): number[] {
	const totals = store.source.manifest.categories.map(() => 0);
	walk(store, row, fromNs, toNs, {
		opens: (_grainNs, cut) => cut,
		visit(tile, item, from, to): void {
			const part = (to - from) / tile.durationNs(item);
			for (let i = tile.firstShare[item]; i < tile.firstShare[item + 1]; i++) {
				totals[tile.shareCategory[i]] += Math.round(tile.shareNs[i] * part);
			}
		},
	});
	return totals;
}
