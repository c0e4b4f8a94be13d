// SPDX-License-Identifier: BSD-3-Clause
// Who is busiest in the time on show: for sorting, and for what a large group draws.
// It is found anew when the view has come to rest.
import type { App } from "./app";
import { isPartlyDrawn, type Row } from "./layout";
import type { RowData } from "./manifest";
import { busyShare } from "./query";
import type { Scene } from "./scene";
import { walk } from "./walk";

const REST_MS = 250;
/** A summary up to this part of the view counts for the thread that had most of it. */
const BLUR_SHARE = 0.01;

/** From the CPUs' rows alone, so that its cost does not grow with the number of threads. */
function workInView({ manifest, store, view }: Scene): Map<RowData, number> {
	const work = new Map<RowData, number>();
	for (const cpu of manifest.cpus) {
		walk(store, cpu, view.startNs, view.endNs, {
			opens: (grainNs) => grainNs > BLUR_SHARE * view.lengthNs,
			visit(tile, item, fromNs, toNs): void {
				const ns = busyShare(manifest, tile, item) * (toNs - fromNs);
				for (const row of [cpu, manifest.threads[tile.who[item] - 1]]) {
					if (row && ns) work.set(row, (work.get(row) ?? 0) + ns);
				}
			},
		});
	}
	return work;
}

/** Of a large group's rows, those to draw: the busiest in view, and then overall. */
function chooseMembers(group: Row, work: Map<RowData, number>): void {
	const before = new Set(group.members);
	const members = (group.children ?? [])
		.map(({ data }) => data)
		.sort((a, b) => (work.get(b) ?? 0) - (work.get(a) ?? 0) || b.busyNs - a.busyNs)
		.slice(0, before.size);
	if (!members.every((data) => before.has(data))) group.members = members;
}

export function installWorkInView(app: App): void {
	const { layout, view } = app.scene;
	const { arrangement } = layout;
	let timer: number | undefined;
	let asked = "";

	const update = async (large: Row[]): Promise<void> => {
		const work = await app.exactly(() => workInView(app.scene));
		for (const group of large) chooseMembers(group, work);
		arrangement.workInView = work;
		if (arrangement.sort === "view") app.rearrange();
		else app.redraw();
	};
	app.timeline.onFrame((rows) => {
		const large = rows.filter((row) => isPartlyDrawn(row) && layout.hasBand(row));
		const before = asked;
		asked = [view.startNs, view.endNs, arrangement.sort, ...large.map(({ key }) => key)].join();
		if (asked === before) return;
		clearTimeout(timer);
		if (arrangement.sort !== "view" && !large.length) return;
		timer = setTimeout(() => update(large).catch(app.fail), REST_MS);
	});
}
