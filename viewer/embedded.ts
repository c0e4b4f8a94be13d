// SPDX-License-Identifier: BSD-3-Clause
// The tile source of a page that carries its own tiles, or says that a server has them.
import { ServedSource } from "./served";
import type { Manifest, TileSource } from "./source";
import { unpack } from "./unpack";

function fromBase64(text: string): Uint8Array {
	const binary = atob(text);
	const bytes = new Uint8Array(binary.length);
	for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
	return bytes;
}

function readManifest(): Manifest {
	try {
		return JSON.parse(document.getElementById("manifest")?.textContent ?? "");
	} catch {
		throw new Error("This file is cut: its end is missing. Copy it again, or run kutrace html.");
	}
}

export function openEmbeddedSource(): TileSource {
	const manifest = readManifest();
	if (document.querySelector("#manifest[data-served]")) return new ServedSource(manifest);
	const elements = document.querySelectorAll('script[type="kutrace/tile"]');
	return { manifest, read: async (tile) => unpack(fromBase64(elements[tile].textContent ?? "")) };
}
