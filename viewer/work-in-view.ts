// SPDX-License-Identifier: BSD-3-Clause
// For sorting: who is busiest in the time on show. It is found anew when the view has come to rest.
import type { App } from "./app";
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

/** Returns what to call when the sort has changed. */
export function followWorkInView(app: App): () => void {
	const { arrangement } = app.scene.layout;
	let timer: number | undefined;
	const update = async (): Promise<void> => {
		arrangement.workInView = await app.exactly(() => workInView(app.scene));
		app.rearrange();
	};
	const schedule = (): void => {
		clearTimeout(timer);
		if (arrangement.sort === "view") timer = setTimeout(() => update().catch(app.fail), REST_MS);
	};
	app.on("view", schedule);
	return schedule;
}
