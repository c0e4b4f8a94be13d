// SPDX-License-Identifier: BSD-3-Clause
// Undoes postproc/html/packer.c.
import { concatenate } from "./columns";

const PACKING_STORED = 0;

// A Blob or a Response would be shorter, but each costs a trip to another process.
async function inflate(packed: Uint8Array): Promise<Uint8Array> {
	const input = new ReadableStream<Uint8Array>({
		start(controller): void {
			controller.enqueue(packed);
			controller.close();
		},
	});
	const reader = input.pipeThrough(new DecompressionStream("deflate")).getReader();
	const parts: Uint8Array[] = [];
	for (let next = await reader.read(); !next.done; next = await reader.read()) {
		parts.push(next.value);
	}
	return concatenate(parts);
}

export async function unpack(packed: Uint8Array): Promise<Uint8Array> {
	return packed[0] === PACKING_STORED ? packed.subarray(1) : inflate(packed.subarray(1));
}
