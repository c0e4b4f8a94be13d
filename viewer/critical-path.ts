// SPDX-License-Identifier: BSD-3-Clause
// A finding's critical path: a line along each thread while the interval waited for it.
import { OUTSIDE } from "./arrow";
import { readFrame } from "./columns";
import { bandHeightOf } from "./layout";
import type { Finding } from "./manifest";
import { css, PATH_COLOR, THEME } from "./palette";
import { bandMiddle, type Scene } from "./scene";
import type { Store } from "./store";
import type { Stretch } from "./view";

const LINE_WIDTH = 3;
const LINK_WIDTH = 1.5;
const HALO = 2;
/** Between shorter legs, the links would fill the rows that they cross. */
const LINKED_PIXELS = 8;

export interface Step extends Stretch {
	/** An index into the finding's causes, which may lack it. */
	cause: number;
	/** One more than the thread's index, or 0. */
	who: number;
}

function decodeSteps(bytes: Uint8Array): Step[] {
	const { startNs, count, columns } = readFrame(bytes);
	const [times, causes] = columns;
	let endNs = startNs;
	return Array.from({ length: count }, () => {
		const from = endNs;
		endNs += times.next();
		return { startNs: from, endNs, cause: causes.next(), who: causes.next() };
	});
}

/** None until its tile is here. */
export function stepsOf(store: Store, finding: Finding): Step[] {
	return store.get(finding.pathTile, decodeSteps) ?? [];
}

interface Leg {
	left: number;
	right: number;
	y: number;
}

/** Steps on one thread join. Those on none, or on a row that is not on show, are left out. */
function legsOf(scene: Scene, finding: Finding): Leg[] {
	const { view, layout } = scene;
	const xOf = (timeNs: number): number =>
		Math.round(Math.max(-OUTSIDE, Math.min(view.xOf(timeNs), view.width + OUTSIDE)));
	const legs: Leg[] = [];
	for (const step of stepsOf(scene.store, finding)) {
		const row = layout.threadRow(step.who);
		const middle = view.overlaps(step) ? bandMiddle(scene, row) : undefined;
		if (!row || middle === undefined) continue;
		const leg = {
			left: xOf(step.startNs),
			right: xOf(step.endNs),
			y: middle + bandHeightOf(row) / 2,
		};
		const last = legs[legs.length - 1];
		if (last?.y === leg.y && last.right === leg.left) last.right = leg.right;
		else if (leg.right > leg.left || legs[legs.length - 2]?.left !== leg.left) legs.push(leg);
	}
	return legs;
}

export function drawPath(scene: Scene, finding: Finding): void {
	const { context } = scene;
	const legs = legsOf(scene, finding);
	for (const [color, more] of [
		[THEME.paper, HALO],
		[PATH_COLOR, 0],
	]) {
		const [line, link] = [LINE_WIDTH + more, LINK_WIDTH + more];
		context.fillStyle = css(color);
		for (const [i, { left, right, y }] of legs.entries()) {
			context.fillRect(left, Math.round(y - line / 2), Math.max(1, right - left), line);
			const last = legs[i - 1];
			if (last?.right !== left) continue;
			if (Math.max(right - left, last.right - last.left) < LINKED_PIXELS) continue;
			context.fillRect(left - link / 2, Math.min(y, last.y), link, Math.abs(y - last.y));
		}
	}
}
