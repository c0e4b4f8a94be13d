// SPDX-License-Identifier: BSD-3-Clause
// The stretch of time on show, and how it maps to CSS pixels.

const SHORTEST_NS = 10;

/** An instant is framed with at most this much time around it. */
const INSTANT_NS = 100_000;

export interface Stretch {
	startNs: number;
	endNs: number;
}

export function lengthOf({ startNs, endNs }: Stretch): number {
	return endNs - startNs;
}

export class View {
	startNs = 0;
	lengthNs: number;
	width = 1;

	constructor(readonly durationNs: number) {
		this.lengthNs = Math.max(durationNs, SHORTEST_NS);
	}

	get endNs(): number {
		return this.startNs + this.lengthNs;
	}

	get nsPerPixel(): number {
		return this.lengthNs / this.width;
	}

	xOf(timeNs: number): number {
		return (timeNs - this.startNs) / this.nsPerPixel;
	}

	timeAt(x: number): number {
		return this.startNs + x * this.nsPerPixel;
	}

	contains(timeNs: number): boolean {
		return timeNs >= this.startNs && timeNs <= this.endNs;
	}

	overlaps({ startNs, endNs }: Stretch): boolean {
		return endNs >= this.startNs && startNs <= this.endNs;
	}

	show(startNs: number, lengthNs: number): void {
		this.lengthNs = this.allowedLength(lengthNs);
		this.startNs = Math.max(0, Math.min(startNs, this.durationNs - this.lengthNs));
	}

	/** Shows it in the middle, with `margin` times its length on each side. */
	frame({ startNs, endNs }: Stretch, margin = 0.5): void {
		const wantedNs = (endNs - startNs) * (1 + 2 * margin) || Math.min(this.lengthNs, INSTANT_NS);
		const lengthNs = this.allowedLength(wantedNs);
		this.show((startNs + endNs - lengthNs) / 2, lengthNs);
	}

	/** Pans to its start, unless some of it is in view. */
	bringIn(stretch: Stretch): void {
		if (!this.overlaps(stretch)) this.show(stretch.startNs - this.lengthNs / 2, this.lengthNs);
	}

	showAll(): void {
		this.show(0, this.durationNs);
	}

	pan(pixels: number): void {
		this.show(this.timeAt(pixels), this.lengthNs);
	}

	/** Magnifies, keeping the time at `x` where it is. */
	zoom(factor: number, x: number): void {
		const lengthNs = this.allowedLength(this.lengthNs / factor);
		this.show(this.timeAt(x) - (x / this.width) * lengthNs, lengthNs);
	}

	private allowedLength(lengthNs: number): number {
		return Math.max(SHORTEST_NS, Math.min(lengthNs, this.durationNs));
	}
}
