// SPDX-License-Identifier: BSD-3-Clause
// Adds up every span of some rows in a stretch of time, without holding up the page.
import type { Row } from "./layout";
import { settled, timeByCategory } from "./query";
import { ITEM_SPAN } from "./row-tile";
import type { TileSource } from "./source";
import { spanName } from "./span-names";
import { Store } from "./store";
import { lengthOf, type Stretch } from "./view";
import { walk } from "./walk";

/** The most tiles that one step may ask for. A step that needs more is halved. */
const TILES_PER_STEP = 12;
const WORK_MS = 12;

/** Spans count for as much of them as lies in the stretch. */
export interface Sum {
	count: number;
	ns: number;
	longest: Stretch & { row: Row };
}

export interface NamedSum extends Sum {
	name: string;
	category: number;
	/** Of its longest span, as in the span's item. */
	who: number;
}

export interface Sums {
	byName: NamedSum[];
	/** Time at work on the rows of CPUs, by one more than the thread's index. */
	byThread: Map<number, number>;
}

/** By label and `who`. */
type Cells = Map<number, Sum>;

function addTo<K, T extends Sum>(sums: Map<K, T>, key: K, more: T): void {
	const sum = sums.get(key);
	if (!sum) {
		sums.set(key, more);
		return;
	}
	const longer = lengthOf(more.longest) > lengthOf(sum.longest) ? more : sum;
	sums.set(key, { ...longer, count: sum.count + more.count, ns: sum.ns + more.ns });
}

export class Tally {
	cancelled = false;
	/** Of its own, so that the timeline neither waits for these tiles nor loses its own to them. */
	private readonly store: Store;
	private restedAt = performance.now();

	constructor(
		source: TileSource,
		private readonly stretch: Stretch,
	) {
		this.store = new Store(source);
	}

	/** Nanoseconds in each category. This is quick, since summaries have them. */
	async byCategory(rows: Row[]): Promise<number[]> {
		const { store, stretch } = this;
		const totals = store.source.manifest.categories.map(() => 0);
		for (let i = 0; i < rows.length && !this.cancelled; i += TILES_PER_STEP) {
			const some = rows.slice(i, i + TILES_PER_STEP);
			const ask = (): number[][] =>
				some.map(({ data }) => timeByCategory(store, data, stretch.startNs, stretch.endNs));
			for (const times of await settled(store, ask)) {
				for (const [category, ns] of times.entries()) totals[category] += ns;
			}
			await this.rest();
		}
		return totals;
	}

	/** Reads every span. `onProgress` gets the share that is done. */
	async bySpan(rows: Row[], onProgress: (share: number) => void): Promise<Sums> {
		const { startNs, endNs } = this.stretch;
		const cells: Cells = new Map();
		for (const [done, row] of rows.entries()) {
			for (let fromNs = startNs, stepNs = endNs - startNs; fromNs < endNs && !this.cancelled; ) {
				const toNs = Math.min(endNs, fromNs + stepNs);
				if (await this.load(row, fromNs, toNs)) {
					this.addSpans(cells, row, fromNs, toNs);
					fromNs = toNs;
					stepNs = Math.ceil(stepNs * 1.25);
				} else {
					stepNs = Math.ceil((toNs - fromNs) / 2);
				}
				if (await this.rest())
					onProgress((done + (fromNs - startNs) / (endNs - startNs)) / rows.length);
			}
		}
		return this.named(cells, rows[0].cpu !== undefined);
	}

	/** Lets the page draw and take input, if it is time to. */
	private async rest(): Promise<boolean> {
		if (performance.now() - this.restedAt < WORK_MS) return false;
		this.store.endFrame();
		await new Promise((resolve) => setTimeout(resolve));
		this.restedAt = performance.now();
		return true;
	}

	/** False if that would take too many tiles at once. */
	private async load({ data }: Row, fromNs: number, toNs: number): Promise<boolean> {
		const { store } = this;
		const most = toNs - fromNs > 1 ? store.reads + TILES_PER_STEP : Infinity;
		const ask = (): void =>
			walk(store, data, fromNs, toNs, { opens: () => store.reads < most, visit(): void {} });
		await settled(store, ask);
		return store.reads < most;
	}

	private addSpans(cells: Cells, row: Row, fromNs: number, toNs: number): void {
		const labels = this.store.source.manifest.labels.length;
		const { stretch } = this;
		walk(this.store, row.data, fromNs, toNs, {
			opens: () => true,
			visit(tile, item, from, to, cpu): void {
				if (tile.what[item] < ITEM_SPAN) return;
				const who = row.thread && cpu === undefined ? 0 : tile.who[item];
				const key = who * labels + tile.what[item] - ITEM_SPAN;
				const startNs = Math.max(tile.starts[item], stretch.startNs);
				const endNs = Math.min(tile.starts[item + 1], stretch.endNs);
				const sum = cells.get(key) ?? { count: 0, ns: 0, longest: { row, startNs, endNs } };
				if (!sum.ns) cells.set(key, sum);
				// A span that reaches over two steps counts in the first.
				if (startNs >= fromNs) sum.count++;
				sum.ns += to - from;
				if (endNs - startNs > sum.longest.endNs - sum.longest.startNs)
					sum.longest = { row, startNs, endNs };
			},
		});
	}

	private named(cells: Cells, ofCpus: boolean): Sums {
		const { manifest } = this.store.source;
		const byName = new Map<string, NamedSum>();
		const byThread = new Map<number, number>();
		for (const [key, sum] of cells) {
			const label = manifest.labels[key % manifest.labels.length];
			const who = Math.floor(key / manifest.labels.length);
			const { category } = label;
			const name = spanName(manifest, label, who);
			addTo(byName, `${category} ${name}`, { ...sum, name, category, who });
			if (!ofCpus || !who || !manifest.categories[category].busy) continue;
			byThread.set(who, (byThread.get(who) ?? 0) + sum.ns);
		}
		return { byName: [...byName.values()].sort((a, b) => b.ns - a.ns), byThread };
	}
}
