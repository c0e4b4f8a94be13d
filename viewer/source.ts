// SPDX-License-Identifier: BSD-3-Clause
// All that the viewer knows of a trace comes through a TileSource.
import type { Manifest } from "./manifest";

export type { Category, Extent, Label, Manifest, RowData, Thread, Trigger } from "./manifest";

export interface TileSource {
	readonly manifest: Manifest;
	/** The uncompressed bytes of a tile. */
	read(tile: number): Promise<Uint8Array>;
}
