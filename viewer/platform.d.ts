// SPDX-License-Identifier: BSD-3-Clause
// Browsers have this, but TypeScript 4.8 does not declare it.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> {
	constructor(format: "deflate");
}
