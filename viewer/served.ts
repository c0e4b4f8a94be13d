// SPDX-License-Identifier: BSD-3-Clause
// The tile source of a page from "kutrace view".
import type { Manifest, TileSource } from "./source";
import { unpack } from "./unpack";

/** As in postproc/serve/site.c. */
const MOST_TILES = 256;
const LENGTH_BYTES = 4;

/** Its message is for the user, as it stands. */
export class ServerGone extends Error {
	constructor() {
		super("kutrace view no longer serves this page. Run it again, and open its new address.");
	}
}

async function fetchTiles(tiles: number[]): Promise<Uint8Array[]> {
	const body = await fetch(`tiles/${tiles.join()}`)
		.then((response) => (response.ok ? response.arrayBuffer() : undefined))
		.catch(() => undefined);
	if (!body) throw new ServerGone();
	const lengths = new DataView(body);
	let end = 0;
	return tiles.map(() => {
		const start = end + LENGTH_BYTES;
		end = start + lengths.getUint32(end, true);
		return new Uint8Array(body.slice(start, end));
	});
}

/** A request costs a browser more than a tile does, so those that one frame wants share one. */
export class ServedSource implements TileSource {
	private batch?: { tiles: number[]; packed: Promise<Uint8Array[]> };

	constructor(readonly manifest: Manifest) {}

	async read(tile: number): Promise<Uint8Array> {
		if (!this.batch || this.batch.tiles.length === MOST_TILES) {
			const tiles: number[] = [];
			const packed = Promise.resolve().then(() => {
				this.batch = undefined;
				return fetchTiles(tiles);
			});
			this.batch = { tiles, packed };
		}
		const index = this.batch.tiles.push(tile) - 1;
		return unpack((await this.batch.packed)[index]);
	}
}
