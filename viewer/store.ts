// SPDX-License-Identifier: BSD-3-Clause
// Decoded tiles. Asking for one that is not here yet starts loading it.
import {
	decodeLinks,
	decodeMarks,
	decodeRanges,
	decodeWakeups,
	type Link,
	type Mark,
	type Range,
	type Wakeup,
} from "./point-tile";
import { RowTile } from "./row-tile";
import { ServerGone } from "./served";
import type { TileSource } from "./source";

/** About 150 MB. */
const KEPT_ITEMS = 4_000_000;

interface Decoded {
	readonly length: number;
}

export class Store {
	private readonly kept = new Map<number, { tile: Decoded; frame: number }>();
	private readonly loading = new Map<number, Promise<void>>();
	private keptItems = 0;
	private frame = 0;
	/** How many tiles have been read from the source. */
	reads = 0;

	constructor(readonly source: TileSource) {}

	row(id: number): RowTile | undefined {
		return this.get(id, this.decodeRow);
	}

	marks(id: number): Mark[] | undefined {
		return this.get(id, decodeMarks);
	}

	wakeups(id: number): Wakeup[] | undefined {
		return this.get(id, decodeWakeups);
	}

	links(id: number): Link[] | undefined {
		return this.get(id, decodeLinks);
	}

	ranges(id: number): Range[] | undefined {
		return this.get(id, decodeRanges);
	}

	get waiting(): boolean {
		return this.loading.size > 0;
	}

	/** Resolves once all that was asked for is here. */
	async loaded(): Promise<void> {
		await Promise.all(this.loading.values());
	}

	/** Drops the least recently used tiles, but none that this frame used. */
	endFrame(): void {
		if (this.keptItems > KEPT_ITEMS) {
			for (const [id, entry] of [...this.kept].sort((a, b) => a[1].frame - b[1].frame)) {
				if (this.keptItems <= KEPT_ITEMS * 0.75 || entry.frame === this.frame) break;
				this.kept.delete(id);
				this.keptItems -= entry.tile.length;
			}
		}
		this.frame++;
	}

	private readonly decodeRow = (bytes: Uint8Array): RowTile =>
		new RowTile(bytes, this.source.manifest.labels);

	get<T extends Decoded>(id: number, decode: (bytes: Uint8Array) => T): T | undefined {
		const entry = this.kept.get(id);
		if (entry) entry.frame = this.frame;
		else if (!this.loading.has(id)) this.loading.set(id, this.load(id, decode));
		return entry?.tile as T | undefined;
	}

	private async load(id: number, decode: (bytes: Uint8Array) => Decoded): Promise<void> {
		this.reads++;
		try {
			const tile = decode(await this.source.read(id));
			this.kept.set(id, { tile, frame: this.frame });
			this.keptItems += tile.length;
			this.loading.delete(id);
		} catch (cause) {
			if (cause instanceof ServerGone) throw cause;
			throw new Error(`This file is damaged at tile ${id} (${cause}). Run kutrace html again.`);
		}
	}
}
