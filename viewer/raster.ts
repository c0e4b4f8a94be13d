// SPDX-License-Identifier: BSD-3-Clause
// Sums one row's time into columns of device pixels, and paints each as a stack of its shares.
import type { Category } from "./manifest";
import { LOOKS, type Look } from "./palette";
import type { RowTile } from "./row-tile";
import type { View } from "./view";

const STRIPE_PERIOD = 8;
const STRIPE_WIDTH = 3;
/** However brief, work gets this much of a band, or a quiet row would look empty. */
const LEAST_BUSY_SHARE = 0.15;
/** Likewise for lost time, which must never pass for measured. */
const LEAST_UNKNOWN_SHARE = 0.4;

const HOLDING_UP = ["runnable", "throttled", "diskWait", "gpuWait", "unknown"];

/** As a word of ImageData, on a little-endian machine. */
export function pixel(color: number): number {
	return 0xff000000 | ((color & 255) << 16) | (color & 0xff00) | (color >> 16);
}

/** One category's time in each column. */
interface Layer {
	category: number;
	name: string;
	shares: Float32Array;
	busy: boolean;
	unknown: boolean;
	color: number;
	stripe: number;
	/** From the bottom of a stack. */
	order: number;
	used: boolean;
}

export class Raster {
	/** The thread, or the GPU's work, with most of each column's busy time, or 0. */
	readonly owners: Uint32Array;
	/** Set by paint() where a column has hardly any work. */
	readonly quiet: Uint8Array;
	private readonly leads: Float32Array;
	/** Set where a column holds more than the edges of wide spans. */
	private readonly mixed: Uint8Array;
	private readonly layers: Layer[];
	/** A row has few of the categories. */
	private used: Layer[] = [];
	private readonly stack: Float64Array;
	private needsOwners = false;

	constructor(
		readonly width: number,
		private readonly view: View,
		categories: Category[],
		looks: Look[],
	) {
		this.owners = new Uint32Array(width);
		this.quiet = new Uint8Array(width);
		this.leads = new Float32Array(width);
		this.mixed = new Uint8Array(width);
		this.stack = new Float64Array(categories.length);
		this.layers = categories.map(({ name, busy }, category) => ({
			category,
			name,
			shares: new Float32Array(width),
			busy,
			unknown: name === "unknown",
			color: pixel(looks[category].color),
			stripe: pixel(looks[category].stripes ?? looks[category].color),
			order: Object.keys(LOOKS).indexOf(name),
			used: false,
		}));
	}

	clear(needsOwners = false): void {
		this.needsOwners = needsOwners;
		for (const array of [this.owners, this.leads, this.mixed]) array.fill(0);
		for (const layer of this.used) {
			layer.shares.fill(0);
			layer.used = false;
		}
		this.used = [];
	}

	add(tile: RowTile, item: number, fromNs: number, toNs: number): void {
		const scale = this.width / this.view.lengthNs;
		const left = (fromNs - this.view.startNs) * scale;
		const right = Math.min(this.width, (toNs - this.view.startNs) * scale);
		const durationNs = tile.durationNs(item);
		const first = tile.firstShare[item];
		const end = tile.firstShare[item + 1];
		const mixed = end - first > 1 || durationNs * scale < 1;
		const who = this.needsOwners ? tile.who[item] : 0;
		// Columns between the first and the last are covered whole.
		const firstX = left | 0;
		const lastX = Math.max(firstX, (Math.ceil(right) | 0) - 1);
		const firstPart = Math.min(right, firstX + 1) - left;
		const lastPart = lastX > firstX ? right - lastX : 0;
		let busy = 0;

		if (firstX >= this.width) return;
		for (let i = first; i < end; i++) {
			const category = tile.shareCategory[i];
			const share = tile.shareNs[i] / durationNs;
			const shares = this.use(category);
			if (this.layers[category].busy) busy += share;
			shares[firstX] += share * firstPart;
			for (let x = firstX + 1; x < lastX; x++) shares[x] += share;
			shares[lastX] += share * lastPart;
		}
		if (mixed) for (let x = firstX; x <= lastX; x++) this.mixed[x] = 1;
		for (let x = firstX; who && x <= lastX; x++) {
			this.vote(x, who, busy * (x === firstX ? firstPart : x === lastX ? lastPart : 1));
		}
	}

	/**
	 * After adding several threads: a full band is the most of them at work in any column.
	 * Above the work come the waits that may hold it up, as far as there is room.
	 */
	poolThreads(): void {
		const sum = (layers: Layer[]): Float32Array => {
			const sums = new Float32Array(this.width);
			for (const { shares } of layers) for (let x = 0; x < sums.length; x++) sums[x] += shares[x];
			return sums;
		};
		const working = this.used.filter(({ busy }) => busy);
		const held = this.used.filter(({ name }) => HOLDING_UP.includes(name));
		const resting = this.used.filter((layer) => !layer.busy && !held.includes(layer));
		const [busy, waiting, alive] = [sum(working), sum(held), sum(this.used)];
		const capacity = busy.reduce((most, each) => Math.max(most, each), 1);
		const blank = this.use(this.layers.findIndex(({ name }) => name === "blank"));

		for (let x = 0; x < this.width; x++) {
			const shown = Math.min(waiting[x], capacity - busy[x]);
			if (alive[x]) blank[x] = capacity - busy[x] - shown;
			if (shown < waiting[x]) for (const { shares } of held) shares[x] *= shown / waiting[x];
		}
		for (const { shares } of resting) shares.fill(0);
	}

	/** After adding several rows, of which each column has a mix. */
	blend(): void {
		this.mixed.fill(1);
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
		const { width, used } = this;
		const stack = this.stack;
		const lines = (pixels.length / width) | 0;
		used.sort((a, b) => a.order - b.order);
		for (let x = 0; x < width; x++) {
			const linesPerShare = (bottom - top) / this.stackUp(x);
			for (let i = 0, sum = 0, y = bottom; y > top && i < used.length; i++) {
				if (stack[i] === 0) continue;
				sum += stack[i];
				const until = bottom - ((sum * linesPerShare + 0.5) | 0);
				if (until === y) continue;
				const look = lookOf?.(used[i].category, this.owners[x]);
				const color = look ? pixel(look.color) : used[i].color;
				const stripe = look ? pixel(look.stripes ?? look.color) : used[i].stripe;
				const first = Math.max(until, 0);
				const end = Math.min(y, lines);
				for (let at = first * width + x; at < end * width; at += width) pixels[at] = color;
				for (let line = first; stripe !== color && line < end; line++) {
					if ((x + line) % STRIPE_PERIOD < STRIPE_WIDTH) pixels[line * width + x] = stripe;
				}
				y = until;
			}
		}
	}

	private use(category: number): Float32Array {
		const layer = this.layers[category];
		if (!layer.used) this.used.push(layer);
		layer.used = true;
		return layer.shares;
	}

	/** Fills the stack with the shares to paint in a column, and returns their sum. */
	private stackUp(x: number): number {
		const { stack, used } = this;
		let total = 0;
		let busy = 0;
		let largest = 0;
		let unknown = -1;
		for (let i = 0; i < used.length; i++) {
			const layer = used[i];
			const share = layer.shares[x];
			stack[i] = share;
			if (share === 0) continue;
			total += share;
			if (layer.busy) busy += share;
			if (layer.unknown) unknown = i;
			if (share > stack[largest]) largest = i;
		}
		this.quiet[x] = busy < LEAST_BUSY_SHARE * total ? 1 : 0;
		if (!this.mixed[x]) {
			// Where two wide spans meet, a clean edge reads better than a notch.
			for (let i = 0; i < used.length; i++) stack[i] = i === largest ? total : 0;
			return total;
		}
		if (busy && this.quiet[x]) {
			const grown = (LEAST_BUSY_SHARE * total) / busy;
			const shrunk = ((1 - LEAST_BUSY_SHARE) * total) / (total - busy);
			for (let i = 0; i < used.length; i++) stack[i] *= used[i].busy ? grown : shrunk;
		}
		if (unknown < 0 || stack[unknown] >= LEAST_UNKNOWN_SHARE * total) return total;
		const known = total - stack[unknown];
		stack[unknown] = (known * LEAST_UNKNOWN_SHARE) / (1 - LEAST_UNKNOWN_SHARE);
		return known + stack[unknown];
	}

	/** The same majority vote that picks the thread of a summary. */
	private vote(x: number, who: number, weight: number): void {
		const lead = this.leads[x] + (who === this.owners[x] ? weight : -weight);
		if (lead < 0) this.owners[x] = who;
		this.leads[x] = Math.abs(lead);
	}
}
