// SPDX-License-Identifier: BSD-3-Clause
// The commoner results of a failed call. The driver and the runtime number these alike.

const NAMES: Record<number, string> = {
	1: "invalid value",
	2: "out of memory",
	3: "not initialized",
	4: "deinitialized",
	201: "invalid context",
	400: "invalid handle",
	600: "not ready",
	700: "illegal address",
	701: "launch out of resources",
	702: "launch timeout",
	709: "context is destroyed",
	710: "assert",
	719: "launch failed",
	900: "stream capture unsupported",
	901: "stream capture invalidated",
};

export function cudaErrorName(result: number): string {
	return result in NAMES ? `(${NAMES[result]})` : "";
}
