// SPDX-License-Identifier: BSD-3-Clause
// Finds the hit after or before another. The index says which rows to read, and between which times.
import { Column } from "./columns";
import { settled } from "./query";
import { ITEM_SPAN } from "./row-tile";
import { accepts, type Query, totalOf } from "./search-count";
import {
	type Chapter,
	type Entry,
	type MarkList,
	movedOf,
	type SearchIndex,
	WORD,
} from "./search-index";
import type { Store } from "./store";
import type { Stretch } from "./view";

const ROWS_AT_ONCE = 16;
const TILES_AHEAD = 8;

/** Hits are in order of these, so that those which start together each get their turn. */
export interface Turn {
	startNs: number;
	/** The top tile of a span's row, or the tile of a mark. */
	tile: number;
	serial: number;
}

export interface Hit extends Turn, Stretch {
	name: number;
	/** For a mark, whose place there is `serial`. */
	list?: MarkList;
}

/** Where a row may have hits. They start between its two times, both included. */
interface Lead extends Stretch {
	tile: number;
}

function compare(a: Turn, b: Turn): number {
	return a.startNs - b.startNs || a.tile - b.tile || a.serial - b.serial;
}

class Step {
	best?: Hit;
	/** "TILE START" of each item whose true times are in the index. */
	private readonly moved = new Set<string>();

	constructor(
		private readonly index: SearchIndex,
		private readonly store: Store,
		private readonly query: Query,
		private readonly from: Turn,
		private readonly direction: 1 | -1,
	) {}

	searchMarks(list: MarkList): void {
		const { tile, names, starts, lengths } = list;
		for (let serial = 0; serial < names.length; serial++) {
			const [name, startNs] = [names[serial], starts[serial]];
			if (!accepts(this.query, name, lengths[serial])) continue;
			this.consider({ startNs, endNs: startNs + lengths[serial], tile, serial, name, list });
		}
	}

	async searchChapter(chapter: Chapter): Promise<void> {
		if (!this.mayImprove(chapter)) return;
		const entries = this.index.entriesOf(chapter, (name) => this.query.names[name] > 0);
		const labels = new Set<number>();
		for (const entry of entries) {
			this.searchMoved(chapter, entry);
			if (totalOf(entry, this.query).count) labels.add(entry.what);
		}
		const rest = labels.size ? this.nearestFirst(this.leadsOf(chapter, labels)) : [];
		for (let at = 0; at < rest.length; at += ROWS_AT_ONCE) {
			const some = rest.slice(at, at + ROWS_AT_ONCE).filter((lead) => this.mayImprove(lead));
			await Promise.all(some.map((lead) => this.searchTile(lead.tile, lead)));
			this.store.endFrame();
		}
	}

	nearestFirst<T extends Stretch>(stretches: T[]): T[] {
		return [...stretches].sort((a, b) =>
			this.direction > 0 ? a.startNs - b.startNs : b.endNs - a.endNs,
		);
	}

	private mayImprove({ startNs, endNs }: Stretch): boolean {
		const [near, far] = [this.from.startNs, this.best?.startNs ?? this.direction * Infinity];
		return this.direction > 0 ? endNs >= near && startNs <= far : startNs <= near && endNs >= far;
	}

	private consider(hit: Hit): void {
		if (this.direction * compare(hit, this.from) <= 0) return;
		if (!this.best || this.direction * compare(hit, this.best) < 0) this.best = hit;
	}

	private tileOfRow(row: number): number {
		return this.index.topTiles.get(row) as number;
	}

	private searchMoved(chapter: Chapter, entry: Entry): void {
		const { name } = entry;
		// Where it lies in the index tells it from any twin.
		let serial = this.index.chapters.indexOf(chapter) * WORD + entry.moved.byteOffset;
		for (const { row, startNs, ns, drawnNs } of movedOf(chapter, entry)) {
			const tile = this.tileOfRow(row);
			serial++;
			if (drawnNs !== undefined) this.moved.add(`${tile} ${drawnNs}`);
			if (accepts(this.query, name, ns))
				this.consider({ startNs, endNs: startNs + ns, tile, serial, name });
		}
	}

	private leadsOf(chapter: Chapter, labels: Set<number>): Lead[] {
		const places = new Column(chapter.places);
		const leads = new Map<number, Lead>();
		for (let key = 0; !places.done; ) {
			key += places.next();
			const startNs = chapter.startNs + places.next();
			const endNs = startNs + places.next();
			const beyondNs = 2 ** places.next();
			if (beyondNs <= this.query.leastNs || !labels.has(Math.floor(key / WORD))) continue;
			const tile = this.tileOfRow(key % WORD);
			const lead = leads.get(tile) ?? { tile, startNs, endNs };
			lead.startNs = Math.min(lead.startNs, startNs);
			lead.endNs = Math.max(lead.endNs, endNs);
			leads.set(tile, lead);
		}
		return [...leads.values()];
	}

	private async searchTile(id: number, lead: Lead): Promise<void> {
		const { store } = this;
		const tile = store.row(id) ?? (await settled(store, () => store.row(id)));
		if (!tile) return;
		const within = (startNs: number, endNs: number): Stretch => ({
			startNs: Math.max(startNs, lead.startNs),
			endNs: Math.min(endNs, lead.endNs),
		});
		const children = this.nearestFirst(
			tile.children
				.map((child) => ({
					id: child.tile,
					...within(tile.starts[child.first], tile.starts[child.end] - 1),
				}))
				.filter((child) => child.startNs <= child.endNs && this.mayImprove(child)),
		);
		for (const [i, child] of children.entries()) {
			if (!this.mayImprove(child)) return;
			// The first tile usually has it. If not, it may be far.
			if (i % TILES_AHEAD === 1)
				for (const next of children.slice(i, i + TILES_AHEAD)) store.row(next.id);
			await this.searchTile(child.id, lead);
		}
		if (tile.children.length) return;

		for (let i = tile.find(lead.startNs); i < tile.length && tile.starts[i] <= lead.endNs; i++) {
			const [startNs, endNs] = [tile.starts[i], tile.starts[i + 1]];
			if (tile.what[i] < ITEM_SPAN || !this.mayImprove({ startNs, endNs: startNs })) continue;
			const name = this.index.nameOf(tile.what[i], tile.who[i]);
			if (name === undefined || !accepts(this.query, name, endNs - startNs)) continue;
			if (this.moved.size && this.moved.has(`${lead.tile} ${startNs}`)) continue;
			this.consider({ startNs, endNs, tile: lead.tile, serial: 0, name });
		}
	}
}

/** Just before all that starts at a time, or with `direction` -1, just after. */
export function turnAt(startNs: number, direction: 1 | -1): Turn {
	return { startNs, tile: -direction * Infinity, serial: 0 };
}

export async function findHit(
	index: SearchIndex,
	store: Store,
	query: Query,
	from: Turn,
	direction: 1 | -1,
): Promise<Hit | undefined> {
	const step = new Step(index, store, query, from, direction);
	for (const list of index.marks) step.searchMarks(list);
	for (const chapter of step.nearestFirst(index.chapters)) await step.searchChapter(chapter);
	return step.best;
}
