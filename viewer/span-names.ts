// SPDX-License-Identifier: BSD-3-Clause
// What a span is called.
import { labelText, threadName } from "./format";
import { spanTitles, workOf } from "./gpu-names";
import type { Label, Manifest } from "./manifest";

/** `who` is as in the span's item, or 0. User code and kernel threads go by their thread. */
export function spanName(manifest: Manifest, label: Label, who: number): string {
	if (label.gpu) return spanTitles(label, workOf(manifest.gpu, who))[0];
	const isThreadsOwn = who && (label.name === "user" || label.name === "kernel");
	return isThreadsOwn ? threadName(manifest.threads[who - 1]) : labelText(label);
}
