// SPDX-License-Identifier: BSD-3-Clause
// Sums one row's time into columns of device pixels, and paints each as a stack of its shares.
import type { Look } from "./palette";
import type { RowTile } from "./row-tile";
import type { Category } from "./source";
import type { View } from "./view";

const STRIPE_PERIOD = 8;
const STRIPE_WIDTH = 3;
/** However brief, work gets this much of a band, or a quiet row would look empty. */
const LEAST_BUSY_SHARE = 0.15;

/** As a word of ImageData, on a little-endian machine. */
export function pixel(color: number): number {
	return 0xff000000 | ((color & 255) << 16) | (color & 0xff00) | (color >> 16);
}

export class Raster {
	/** The thread, or the GPU's work, with most of each column's busy time, or 0. */
	readonly owners: Uint32Array;
	/** Set by paint() where a column has hardly any work. */
	readonly quiet: Uint8Array;
	private readonly leads: Float32Array;
	private readonly shares: Float32Array;
	/** Set where a column holds more than the edges of wide spans. */
	private readonly mixed: Uint8Array;
	private readonly busy: boolean[];
	private readonly colors: number[];
	private readonly stripes: number[];

	constructor(
		readonly width: number,
		private readonly view: View,
		categories: Category[],
		looks: Look[],
	) {
		this.owners = new Uint32Array(width);
		this.quiet = new Uint8Array(width);
		this.leads = new Float32Array(width);
		this.shares = new Float32Array(width * categories.length);
		this.mixed = new Uint8Array(width);
		this.busy = categories.map((category) => category.busy);
		this.colors = looks.map((look) => pixel(look.color));
		this.stripes = looks.map((look) => pixel(look.stripes ?? look.color));
	}

	clear(): void {
		for (const array of [this.owners, this.leads, this.shares, this.mixed]) array.fill(0);
	}

	add(tile: RowTile, item: number, fromNs: number, toNs: number): void {
		const scale = this.width / this.view.lengthNs;
		const left = (fromNs - this.view.startNs) * scale;
		const right = Math.min(this.width, (toNs - this.view.startNs) * scale);
		const durationNs = tile.durationNs(item);
		const first = tile.firstShare[item];
		const end = tile.firstShare[item + 1];
		const mixed = end - first > 1 || durationNs * scale < 1;

		for (let x = Math.floor(left); x < right; x++) {
			const perNs = (Math.min(right, x + 1) - Math.max(left, x)) / durationNs;
			let busy = 0;
			for (let i = first; i < end; i++) {
				const category = tile.shareCategory[i];
				const share = tile.shareNs[i] * perNs;
				this.shares[x * this.busy.length + category] += share;
				if (this.busy[category]) busy += share;
			}
			if (mixed) this.mixed[x] = 1;
			if (tile.who[item]) this.vote(x, tile.who[item], busy);
		}
	}

	/**
	 * Paints lines [top, bottom) of an image as wide as this, which may lack some of them.
	 * With `lookOf`, colours depend on each column's owner.
	 */
	paint(
		pixels: Int32Array,
		top: number,
		bottom: number,
		lookOf?: (category: number, who: number) => Look,
	): void {
		const categories = this.busy.length;
		const lines = pixels.length / this.width;
		for (let x = 0; x < this.width; x++) {
			const base = x * categories;
			const total = this.adjust(x);
			for (let category = 0, sum = 0, y = bottom; category < categories; category++) {
				if (!this.shares[base + category]) continue;
				sum += this.shares[base + category];
				const until = bottom - Math.round(((bottom - top) * sum) / total);
				const look = lookOf?.(category, this.owners[x]);
				const color = look ? pixel(look.color) : this.colors[category];
				const stripe = look ? pixel(look.stripes ?? look.color) : this.stripes[category];
				for (let line = Math.max(until, 0); line < Math.min(y, lines); line++) {
					const striped = stripe !== color && (x + line) % STRIPE_PERIOD < STRIPE_WIDTH;
					pixels[line * this.width + x] = striped ? stripe : color;
				}
				y = until;
			}
		}
	}

	/** Turns a column's shares into those to paint, and returns their sum. */
	private adjust(x: number): number {
		const { shares } = this;
		const base = x * this.busy.length;
		const end = base + this.busy.length;
		let total = 0;
		let busy = 0;
		let largest = base;
		for (let i = base; i < end; i++) {
			total += shares[i];
			if (this.busy[i - base]) busy += shares[i];
			if (shares[i] > shares[largest]) largest = i;
		}
		this.quiet[x] = Number(busy < LEAST_BUSY_SHARE * total);
		if (!this.mixed[x]) {
			// Where two wide spans meet, a clean edge reads better than a notch.
			for (let i = base; i < end; i++) shares[i] = i === largest ? total : 0;
		} else if (busy && this.quiet[x]) {
			const grown = (LEAST_BUSY_SHARE * total) / busy;
			const shrunk = ((1 - LEAST_BUSY_SHARE) * total) / (total - busy);
			for (let i = base; i < end; i++) shares[i] *= this.busy[i - base] ? grown : shrunk;
		}
		return total;
	}

	/** The same majority vote that picks the thread of a summary. */
	private vote(x: number, who: number, weight: number): void {
		const lead = this.leads[x] + (who === this.owners[x] ? weight : -weight);
		if (lead < 0) this.owners[x] = who;
		this.leads[x] = Math.abs(lead);
	}
}
