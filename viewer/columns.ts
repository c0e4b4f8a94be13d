// SPDX-License-Identifier: BSD-3-Clause
// The frame that every tile has: a header, then columns of LEB128 numbers.

const TICK_UNITS_PER_NS = 2 ** 32;
const TIMES_PARTS = 3;

export class Column {
	protected used = 0;

	constructor(readonly bytes: Uint8Array) {}

	get done(): boolean {
		return this.used >= this.bytes.length;
	}

	/** Multiplies, because shifts stop at 32 bits. */
	next(): number {
		let value = 0;
		for (let scale = 1; !this.done; scale *= 128) {
			const byte = this.bytes[this.used++];
			value += (byte & 127) * scale;
			if (byte < 128) return value;
		}
		throw new Error("a column ends early");
	}

	nextSigned(): number {
		const zigzag = this.next();
		return zigzag % 2 ? -(zigzag + 1) / 2 : zigzag / 2;
	}

	take(length: number): Column {
		this.used += length;
		return new Column(this.bytes.subarray(this.used - length, this.used));
	}
}

/** Reads what postproc/html/times.c writes. */
class TimesColumn extends Column {
	private readonly others: Column;
	private readonly remainders: Column;

	constructor(
		private readonly tickNs: number,
		[firstBytes, others, remainders]: Column[],
	) {
		super(firstBytes.bytes);
		this.others = others;
		this.remainders = remainders;
	}

	next(): number {
		if (this.done) return super.next();
		const first = this.bytes[this.used++];
		const ticks = first < 128 ? first : (first & 127) + 128 * this.others.next();
		if (this.tickNs === 1) return ticks;
		return Math.floor(ticks * this.tickNs) + this.remainders.nextSigned();
	}
}

export interface Frame {
	startNs: number;
	count: number;
	columns: Column[];
}

export function readFrame(bytes: Uint8Array): Frame {
	const all = new Column(bytes);
	const startNs = all.next();
	const count = all.next();
	const shapes = Array.from({ length: all.next() }, () => {
		const tick = all.next();
		return { tick, lengths: Array.from({ length: tick ? TIMES_PARTS : 1 }, () => all.next()) };
	});
	const columns = shapes.map(({ tick, lengths }) => {
		const parts = lengths.map((length) => all.take(length));
		return tick ? new TimesColumn(tick / TICK_UNITS_PER_NS, parts) : parts[0];
	});
	return { startNs, count, columns };
}

export function writeNumbers(numbers: number[]): Uint8Array {
	const bytes: number[] = [];
	for (let number of numbers) {
		for (; number >= 128; number = Math.floor(number / 128)) bytes.push(128 + (number % 128));
		bytes.push(number);
	}
	return Uint8Array.from(bytes);
}

export function concatenate(parts: Uint8Array[]): Uint8Array {
	const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
	let used = 0;
	for (const part of parts) {
		whole.set(part, used);
		used += part.length;
	}
	return whole;
}

/** With plain columns. */
export function writeFrame(startNs: number, count: number, columns: Uint8Array[]): Uint8Array {
	const shapes = columns.flatMap(({ length }) => [0, length]);
	return concatenate([writeNumbers([startNs, count, columns.length, ...shapes]), ...columns]);
}
