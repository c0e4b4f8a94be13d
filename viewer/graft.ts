// SPDX-License-Identifier: BSD-3-Clause
// How the times and numbers of one timeline read in a timeline that joins several.
import type { Work } from "./gpu-source";
import type { Label, Manifest, TileSource } from "./source";

/** Turns a tile of the graft's own source into one of the joined timeline. */
export type Rewrite = (graft: Graft, bytes: Uint8Array) => Uint8Array;

/** What the joined timeline has so far. Each graft is made before its own are added. */
export interface Stock {
	manifest: Manifest;
	/** The rows of the search index. */
	rows: number;
	labelOf(label: Label): number;
	workOf(work: Work): number;
	addTile(read: () => Promise<Uint8Array>): number;
}

export class Graft {
	readonly labels: number[];
	readonly first: Record<
		"cpu" | "thread" | "stack" | "row" | "text" | "process" | "device" | "stream" | "caller",
		number
	>;
	private readonly works: number[];
	private readonly tiles = new Map<number, number>();
	private readonly rewrites = new Map<number, Rewrite>();

	/** `shiftNs` is not negative. */
	constructor(
		readonly source: TileSource,
		readonly shiftNs: number,
		private readonly stock: Stock,
	) {
		const { cpus, threads, stacks, gpu } = stock.manifest;
		this.labels = source.manifest.labels.map(stock.labelOf);
		this.works = source.manifest.gpu.works.map(stock.workOf);
		this.first = {
			cpu: cpus.length,
			thread: threads.length,
			stack: stacks.tiles.length * stacks.perTile,
			row: stock.rows,
			text: gpu.texts.length,
			process: gpu.processes.length,
			device: gpu.devices.length,
			stream: gpu.streams.length,
			caller: gpu.callers.length,
		};
	}

	/** For the numbers that count from 1, with 0 for none. */
	counted(sort: keyof Graft["first"], number: number): number {
		return number && number + this.first[sort];
	}

	work(who: number): number {
		return who && this.works[who - 1] + 1;
	}

	/** A tile that has been met before needs no `rewrite`. */
	tile(own: number, rewrite?: Rewrite): number {
		if (rewrite) this.rewrites.set(own, rewrite);
		const read = async (): Promise<Uint8Array> =>
			(this.rewrites.get(own) as Rewrite)(this, await this.source.read(own));
		const joined = this.tiles.get(own) ?? this.stock.addTile(read);
		this.tiles.set(own, joined);
		return joined;
	}
}
