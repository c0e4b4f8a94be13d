// SPDX-License-Identifier: BSD-3-Clause
// A place as the address has it: "START,END" and then the keys of its rows, if any.
import { numberIn } from "./address";
import type { Place } from "./app";
import type { Row } from "./layout";
import type { Scene } from "./scene";

export function placeText({ startNs, endNs, row }: Place, rows = row ? [row] : []): string {
	return [Math.round(startNs), Math.round(endNs), ...rows.map(({ key }) => key)].join();
}

/** Undefined unless it is a stretch of this trace. Keys of no row are left out. */
export function placeIn({ layout, view }: Scene, text = ""): (Place & { rows: Row[] }) | undefined {
	const [start, end, ...keys] = text.split(",");
	const [startNs, endNs] = [numberIn(start), numberIn(end)];
	if (startNs === undefined || endNs === undefined) return undefined;
	if (endNs < startNs || endNs < 0 || startNs > view.durationNs) return undefined;
	const rows = [...new Set(keys)].flatMap((key) => layout.rowWithKey(key) ?? []);
	return { startNs: Math.round(startNs), endNs: Math.round(endNs), row: rows[0], rows };
}
