// SPDX-License-Identifier: BSD-3-Clause
// Stacks, as postproc/html/stack_tiles.c writes them, and the samples that have them.
import { readFrame } from "./columns";
import { decodeSamples, readLines, type Sample } from "./point-tile";
import type { Scene } from "./scene";
import type { Store } from "./store";
import type { Stretch } from "./view";

/** With more tiles than this, a stretch has too many samples to show one by one. */
const MOST_SAMPLE_TILES = 6;

export interface StackFrame {
	name: string;
	file?: string;
	kernel: boolean;
}

function decodeStacks(bytes: Uint8Array): StackFrame[][] {
	const { count, columns } = readFrame(bytes);
	const [frames, details] = columns;
	const texts: string[] = readLines(details).map((line) => line && JSON.parse(line));
	return Array.from({ length: count }, () =>
		Array.from({ length: frames.next() }, () => {
			const [name, place] = [frames.next(), frames.next()];
			return { name: texts[name - 1] ?? "", file: texts[(place >> 1) - 1], kernel: !!(place & 1) };
		}),
	);
}

/** Innermost first. There are none for stack 0, or until its tile is here. */
export function framesOf(store: Store, stack: number): StackFrame[] {
	const { tiles, perTile } = store.source.manifest.stacks;
	const tile = stack
		? store.get(tiles[Math.floor((stack - 1) / perTile)], decodeStacks)
		: undefined;
	return tile?.[(stack - 1) % perTile] ?? [];
}

/** None if there are too many. */
export function samplesIn({ store, manifest }: Scene, { startNs, endNs }: Stretch): Sample[] {
	const extents = manifest.lists.samples.filter(
		(extent) => extent.endNs >= startNs && extent.startNs <= endNs,
	);
	if (extents.length > MOST_SAMPLE_TILES) return [];
	return extents.flatMap(({ tile }) =>
		(store.get(tile, decodeSamples) ?? []).filter(
			({ timeNs }) => timeNs >= startNs && timeNs <= endNs,
		),
	);
}
