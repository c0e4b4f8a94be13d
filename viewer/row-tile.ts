// SPDX-License-Identifier: BSD-3-Clause
// Decodes what postproc/html/pyramid.c writes.
import { type Column, readFrame } from "./columns";
import type { Label } from "./source";

export const ITEM_MIX = 0;
export const ITEM_RUN = 1;
export const ITEM_SPAN = 2;

const WAIT_DETAILS = 4;
const INTERVAL_DETAILS = 5;
/** A mask may be wider than the bits that JavaScript operates on. */
const MASK_STEP = 30;

/** A tile of the level below, which items [first, end) summarize. */
export interface Child {
	tile: number;
	first: number;
	end: number;
	/** The longest mix among those items. */
	grainNs: number;
}

export class RowTile {
	readonly length: number;
	/** Item i lasts from starts[i] to starts[i + 1]. */
	readonly starts: Float64Array;
	readonly what: Uint32Array;
	readonly who: Uint32Array;
	/** Item i's time by category is at [firstShare[i], firstShare[i + 1]) in the next two. */
	readonly firstShare: Uint32Array;
	readonly shareNs: Float64Array;
	readonly shareCategory: Uint8Array;
	readonly argument: Uint16Array;
	readonly result: Int32Array;
	readonly children: Child[] = [];
	/** For gpu-tile.ts. */
	readonly gpuDetails: Uint8Array;
	/** Those of waits and intervals, and where each item's start. */
	private readonly details: number[] = [];
	private firstDetail?: Uint16Array;

	constructor(bytes: Uint8Array, labels: readonly Label[]) {
		const { startNs, count, columns } = readFrame(bytes);
		const [what, who, times, details, children] = columns;
		const shareNs: number[] = [];
		const shareCategory: number[] = [];

		this.length = count;
		this.starts = new Float64Array(count + 1);
		this.what = new Uint32Array(count);
		this.who = new Uint32Array(count);
		this.firstShare = new Uint32Array(count + 1);
		this.argument = new Uint16Array(count);
		this.result = new Int32Array(count);

		this.starts[0] = startNs;
		for (let i = 0, lastWho = 0; i < count; i++) {
			const head = what.next();
			if (head & 1) lastWho = who.next();
			this.what[i] = head >>> 1;
			this.who[i] = lastWho;

			const label = this.what[i] >= ITEM_SPAN ? labels[this.what[i] - ITEM_SPAN] : undefined;
			let endNs = this.starts[i];
			if (label) {
				shareCategory.push(label.category);
			} else {
				for (let mask = what.next(), base = 0; mask; base += MASK_STEP) {
					const above = Math.floor(mask / 2 ** MASK_STEP);
					for (let bits = mask - above * 2 ** MASK_STEP; bits; bits &= bits - 1) {
						shareCategory.push(base + 31 - Math.clz32(bits & -bits));
					}
					mask = above;
				}
			}
			while (shareNs.length < shareCategory.length) {
				const ns = times.next();
				shareNs.push(ns);
				endNs += ns;
			}
			this.starts[i + 1] = endNs;
			this.firstShare[i + 1] = shareNs.length;

			if (label && children.done) {
				if (label.hasArgument) this.argument[i] = details.next();
				if (label.returns) this.result[i] = details.nextSigned();
				if (label.cause) this.readDetails(details, i, WAIT_DETAILS);
				else if (label.first) this.readDetails(details, i, INTERVAL_DETAILS);
			}
		}
		// What is left unread above is the GPU's.
		this.gpuDetails = details.done ? new Uint8Array() : details.bytes.slice();
		this.shareNs = Float64Array.from(shareNs);
		this.shareCategory = Uint8Array.from(shareCategory);

		for (let first = 0; !children.done; ) {
			const tile = children.next();
			const end = first + children.next();
			this.children.push({ tile, first, end, grainNs: this.longestMix(first, end) });
			first = end;
		}
	}

	durationNs(item: number): number {
		return this.starts[item + 1] - this.starts[item];
	}

	/** A number that goes with a wait, or with an interval's first span. A summary has 0. */
	detail(item: number, index: number): number {
		return this.firstDetail ? this.details[this.firstDetail[item] + index] : 0;
	}

	/** The first item that ends after a time. */
	find(timeNs: number): number {
		let low = 0;
		for (let high = this.length; low < high; ) {
			const middle = (low + high) >> 1;
			if (this.starts[middle + 1] > timeNs) high = middle;
			else low = middle + 1;
		}
		return low;
	}

	private readDetails(details: Column, item: number, count: number): void {
		this.firstDetail ??= new Uint16Array(this.length);
		this.firstDetail[item] = this.details.length;
		for (let i = 0; i < count; i++) this.details.push(details.next());
	}

	private longestMix(first: number, end: number): number {
		let longest = 0;
		for (let i = first; i < end; i++) {
			if (this.what[i] === ITEM_MIX) longest = Math.max(longest, this.durationNs(i));
		}
		return longest;
	}
}
