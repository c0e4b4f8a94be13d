// SPDX-License-Identifier: BSD-3-Clause
// The tile source of a page that carries its own tiles.
import type { Manifest, TileSource } from "./source";

const PACKING_STORED = 0;

function fromBase64(text: string): Uint8Array {
	const binary = atob(text);
	const bytes = new Uint8Array(binary.length);
	for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
	return bytes;
}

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
	const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
	let used = 0;
	for (const part of parts) {
		whole.set(part, used);
		used += part.length;
	}
	return whole;
}

function readManifest(): Manifest {
	try {
		return JSON.parse(document.getElementById("manifest")?.textContent ?? "");
	} catch {
		throw new Error("This file is cut: its end is missing. Copy it again, or run kutrace html.");
	}
}

export function openEmbeddedSource(): TileSource {
	const elements = [...document.querySelectorAll<HTMLElement>('script[type="kutrace/tile"]')];
	return {
		manifest: readManifest(),
		async read(tile: number): Promise<Uint8Array> {
			const bytes = fromBase64(elements[tile].textContent ?? "");
			return bytes[0] === PACKING_STORED ? bytes.subarray(1) : inflate(bytes.subarray(1));
		},
	};
}
