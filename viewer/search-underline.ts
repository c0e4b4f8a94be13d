// SPDX-License-Identifier: BSD-3-Clause
// Underlines the hits among the spans that are drawn one by one.
import type { PlacedRow } from "./layout";
import { css, THEME } from "./palette";
import { ITEM_SPAN } from "./row-tile";
import { bandMiddle, edgesOf, type Scene } from "./scene";
import { accepts, type Query } from "./search-count";
import type { SearchIndex } from "./search-index";
import { walk } from "./walk";

/** Coarser than the rows are drawn, so that this needs no tile of its own. */
const GRAIN_PIXELS = 2;
const LINE_HEIGHT = 3;

export function underlineHits(
	scene: Scene,
	row: PlacedRow,
	index: SearchIndex,
	query: Query,
): void {
	const { context, store, view } = scene;
	const bottom = (bandMiddle(scene, row) ?? 0) + row.bandHeight / 2;
	const height = Math.min(LINE_HEIGHT, row.bandHeight / 3);
	let drawnTo = -Infinity;
	context.fillStyle = css(THEME.ink);
	walk(store, row.data, view.startNs, view.endNs, {
		opens: (grainNs) => grainNs > GRAIN_PIXELS * view.nsPerPixel,
		visit(tile, item, startNs, endNs): void {
			if (tile.what[item] < ITEM_SPAN) return;
			if (!accepts(query, index.nameOf(tile.what[item], tile.who[item]), tile.durationNs(item)))
				return;
			const [left, right] = edgesOf(view, { startNs, endNs });
			if (right < drawnTo) return;
			drawnTo = Math.max(right, left + 1);
			context.fillRect(left, bottom - height, drawnTo - left, height);
		},
	});
}
