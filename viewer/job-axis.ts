// SPDX-License-Identifier: BSD-3-Clause
// One side of the heat map: which of its ranks or steps are on show, in blocks of whole pixels.

/** A block is large enough to see and to point at. It pools cells that would be smaller. */
const LEAST_BLOCK_PIXELS = 5;

export class Axis {
	/** Both count cells. */
	start = 0;
	length: number;
	private room = 1;

	constructor(
		readonly count: number,
		private readonly mostCellPixels: number,
	) {
		this.length = count;
	}

	get isWhole(): boolean {
		return this.length >= this.count;
	}

	get pixels(): number {
		return Math.min(this.room, this.count * this.mostCellPixels);
	}

	get cellPixels(): number {
		return this.pixels / this.length;
	}

	/** The cells in a block. Blocks start at multiples of it, so they stay as they are in a pan. */
	get pool(): number {
		return Math.max(1, Math.ceil(LEAST_BLOCK_PIXELS / this.cellPixels));
	}

	pixelOf(cell: number): number {
		return Math.round((cell - this.start) * this.cellPixels);
	}

	/** The cells [first, end) of the block that holds `cell`. */
	blockOf(cell: number): [number, number] {
		const first = cell - (cell % this.pool);
		return [first, Math.min(this.count, first + this.pool)];
	}

	cellAt(pixel: number): number | undefined {
		if (pixel < 0 || pixel >= this.pixels) return undefined;
		return Math.min(this.count - 1, Math.floor(this.start + pixel / this.cellPixels));
	}

	blocks(): [number, number][] {
		const all = [];
		const end = Math.min(this.count, this.start + this.length);
		for (let [first] = this.blockOf(Math.floor(this.start)); first < end; first += this.pool) {
			all.push(this.blockOf(first));
		}
		return all;
	}

	resize(room: number): void {
		this.room = Math.max(1, room);
		this.show(this.start, this.length);
	}

	show(start: number, length: number): void {
		this.length = Math.min(this.count, Math.max(length, this.pixels / this.mostCellPixels));
		this.start = Math.max(0, Math.min(start, this.count - this.length));
	}

	/** Keeps the point `cell`, which may have a fraction, where it is. */
	zoom(factor: number, cell: number): void {
		const share = (cell - this.start) / this.length;
		this.show(this.start, this.length / factor);
		this.show(cell - share * this.length, this.length);
	}

	pan(pixels: number): void {
		this.show(this.start + pixels / this.cellPixels, this.length);
	}

	bringIn(cell: number): void {
		this.show(Math.max(Math.min(this.start, cell), cell + 1 - this.length), this.length);
	}
}
