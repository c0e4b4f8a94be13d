// SPDX-License-Identifier: BSD-3-Clause
// The frame that every tile has: a header, then columns of LEB128 numbers.

export class Column {
	private used = 0;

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

export interface Frame {
	startNs: number;
	count: number;
	columns: Column[];
}

export function readFrame(bytes: Uint8Array): Frame {
	const all = new Column(bytes);
	const startNs = all.next();
	const count = all.next();
	const lengths = Array.from({ length: all.next() }, () => all.next());
	return { startNs, count, columns: lengths.map((length) => all.take(length)) };
}
