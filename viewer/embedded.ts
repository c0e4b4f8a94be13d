// SPDX-License-Identifier: BSD-3-Clause
// The tile source of a page that carries its own tiles, or says that a server has them.
import type { JobManifest } from "./job";
import { ServedSource } from "./served";
import type { Manifest, TileSource } from "./source";
import { unpack } from "./unpack";

function fromBase64(text: string): Uint8Array {
	const binary = atob(text);
	const bytes = new Uint8Array(binary.length);
	for (let i = 0; i < binary.length; i++) bytes[i] = binary.charCodeAt(i);
	return bytes;
}

export function readManifest(): Manifest | JobManifest {
	try {
		return JSON.parse(document.getElementById("manifest")?.textContent ?? "");
	} catch {
		throw new Error("This file is cut: its end is missing. Copy it again, or run kutrace html.");
	}
}

export function embeddedTiles(): TileSource["read"] {
	const elements = document.querySelectorAll('script[type="kutrace/tile"]');
	return async (tile) => unpack(fromBase64(elements[tile].textContent ?? ""));
}

export function openEmbeddedSource(manifest: Manifest): TileSource {
	if (document.querySelector("#manifest[data-served]")) return new ServedSource(manifest);
	return { manifest, read: embeddedTiles() };
}
