// SPDX-License-Identifier: BSD-3-Clause
// A row that shows a value over time: a frequency, a hardware counter's rate, or a queue's depth.
import type { Row } from "./layout";
import type { Manifest } from "./manifest";
import type { RowTile } from "./row-tile";

const CATEGORY_NAMES: Record<string, string> = {
	frequency: "frequency",
	ipc: "ipc",
	misses: "misses",
	queue: "depth",
};

export interface Gauge {
	category: number;
	name: string;
	/** Over a stretch of time it shows the most, and not the mean. */
	showsMost: boolean;
	/** The value of a full band. CPUs share theirs, so that they can be compared. */
	scale: number;
}

export function gaugeOf({ categories, tracks }: Manifest, { track, lane }: Row): Gauge | undefined {
	if (track?.peak === undefined || lane) return undefined;
	const name = CATEGORY_NAMES[track.kind];
	const category = categories.findIndex((each) => each.name === name);
	const peers =
		track.cpu === undefined ? [track] : tracks.filter(({ kind }) => kind === track.kind);
	const scale = peers.reduce((most, { peak }) => Math.max(most, peak ?? 0), 1);
	return { category, name, showsMost: categories[category].gauge === "most", scale };
}

/** A gauge's value in each of some columns. */
export class Readings {
	private readonly values: Float64Array;
	/** How much of each column has a value. */
	private readonly known: Float64Array;

	constructor(
		private readonly gauge: Gauge,
		columns: number,
	) {
		this.values = new Float64Array(columns);
		this.known = new Float64Array(columns);
	}

	/** The item's place is in columns. */
	add(tile: RowTile, item: number, left: number, right: number): void {
		const { values, known } = this;
		let share = 0;
		for (let i = tile.firstShare[item]; i < tile.firstShare[item + 1]; i++) {
			if (tile.shareCategory[i] === this.gauge.category)
				share = tile.shareNs[i] / tile.durationNs(item);
		}
		for (let x = Math.floor(left); share && x < Math.min(right, values.length); x++) {
			const weight = share * (Math.min(right, x + 1) - Math.max(left, x));
			known[x] += weight;
			if (this.gauge.showsMost) values[x] = Math.max(values[x], tile.who[item]);
			else values[x] += ((tile.who[item] - values[x]) * weight) / known[x];
		}
	}

	/** Undefined where it is not known. */
	at(x: number): number | undefined {
		return this.known[x] ? this.values[x] : undefined;
	}
}
