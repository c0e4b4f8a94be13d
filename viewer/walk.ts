// SPDX-License-Identifier: BSD-3-Clause
// Visits a row's items in a range of time, going no deeper into its pyramid than it must.
import { ITEM_RUN, type RowTile } from "./row-tile";
import type { RowData } from "./source";
import type { Store } from "./store";

export interface Visitor {
	/**
	 * Whether a summary or a run is too coarse. It blurs time over up to `grainNs`,
	 * and is `cut` if it reaches outside the range.
	 */
	opens(grainNs: number, cut: boolean): boolean;
	/** A thread's runs are visited as they are, without the spans from the CPU's row. */
	shutRuns?: boolean;
	/** The times are clipped to the range. `cpu` is set inside a thread's run. */
	visit(tile: RowTile, item: number, fromNs: number, toNs: number, cpu?: number): void;
}

/** The edges of an opened run blur with its neighbours, so a short one is truer left shut. */
const RUN_GRAINS = 3;

/** Where a tile has yet to load, the visitor gets the summary of it. */
export function walk(store: Store, row: RowData, fromNs: number, toNs: number, to: Visitor): void {
	const cpus = store.source.manifest.cpus;

	function walkItems(tile: RowTile, from: number, until: number, cpu?: number): void {
		for (let i = tile.find(from); i < tile.length && tile.starts[i] < until; i++) {
			const start = Math.max(from, tile.starts[i]);
			const end = Math.min(until, tile.starts[i + 1]);
			if (tile.what[i] === ITEM_RUN && !to.shutRuns) {
				const runNs = tile.durationNs(i);
				const runCpu = tile.who[i] - 1;
				const opens = to.opens(runNs / RUN_GRAINS, end - start < runNs);
				if (opens && walkTile(cpus[runCpu].tile, start, end, runCpu)) continue;
			}
			to.visit(tile, i, start, end, cpu);
		}
	}

	function walkTile(id: number | undefined, from: number, until: number, cpu?: number): boolean {
		const tile = id === undefined ? undefined : store.row(id);
		if (!tile) return false;
		if (!tile.children.length) walkItems(tile, from, until, cpu);
		for (const child of tile.children) {
			const start = Math.max(from, tile.starts[child.first]);
			const end = Math.min(until, tile.starts[child.end]);
			if (start >= end) continue;
			const cut = start > tile.starts[child.first] || end < tile.starts[child.end];
			if (to.opens(child.grainNs, cut) && walkTile(child.tile, start, end, cpu)) continue;
			walkItems(tile, start, end, cpu);
		}
		return true;
	}

	const { startNs = fromNs, endNs = toNs } = row.within ?? {};
	if (row.within && (endNs <= fromNs || startNs >= toNs)) return;
	walkTile(row.tile, Math.max(fromNs, startNs), Math.min(toNs, endNs));
}
