// SPDX-License-Identifier: BSD-3-Clause
// The whole interval that a span on a track is a part of.
import type { Row } from "./layout";
import type { Label, Manifest } from "./manifest";
import { type Span, spanAt } from "./query";
import { ITEM_SPAN, type RowTile } from "./row-tile";
import type { Scene } from "./scene";
import type { Stretch } from "./view";

export interface Interval extends Stretch {
	label: Label;
	/** A request's id, or a lock's address. */
	id: bigint;
	/** Who began it, or held the lock that was waited for, by the number that tiles give it. */
	other: number;
}

export function idOf(tile: RowTile, first: number): bigint {
	return (BigInt(tile.detail(first, 3)) << 32n) + BigInt(tile.detail(first, 2));
}

export function isOfRequest({ interval }: Label): boolean {
	return interval === "request" || interval === "work" || interval === "queued";
}

/** For captions, which cannot wait for tiles: undefined if the interval began in an earlier one. */
export function idInTile({ labels }: Manifest, tile: RowTile, item: number): bigint | undefined {
	for (let i = item; i >= 0; i--) {
		const label = labels[tile.what[i] - ITEM_SPAN];
		if (!label?.interval) break;
		if (label.first) return idOf(tile, i);
	}
	return undefined;
}

/** A request is drawn as its phases, of which the first has the facts of the whole. */
export function intervalOf({ store, manifest }: Scene, row: Row, span: Span): Interval | undefined {
	let first: Span | undefined = span;
	while (first && !first.label.first) {
		first = first.label.interval && spanAt(store, row.data, first.startNs - 1);
	}
	if (!first) return undefined;
	const { tile, item, startNs, endNs } = first;
	const [label, restNs, other] = [0, 1, 4].map((i) => tile.detail(item, i));
	const id = idOf(tile, item);
	return { startNs, endNs: endNs + restNs, label: manifest.labels[label], id, other };
}
