// SPDX-License-Identifier: BSD-3-Clause
// The time axis.
import { exactTime } from "./format";
import { css, THEME } from "./palette";
import type { Scene } from "./scene";
import type { View } from "./view";

export const AXIS_HEIGHT = 24;
const LEAST_TICK_PIXELS = 115;
const TICK_MARGIN = 5;

/** 1, 2 or 5 times a power of ten. */
function tickStepNs(nsPerPixel: number): number {
	for (let decade = 1; ; decade *= 10) {
		const step = [1, 2, 5].find((n) => n * decade >= LEAST_TICK_PIXELS * nsPerPixel);
		if (step) return step * decade;
	}
}

export interface Tick {
	x: number;
	text: string;
}

export function ticksOf(view: View): Tick[] {
	const stepNs = tickStepNs(view.nsPerPixel);
	const ticks: Tick[] = [];
	for (let n = Math.ceil(view.startNs / stepNs); n * stepNs < view.endNs; n++) {
		const text = exactTime(n * stepNs, stepNs, view.endNs);
		ticks.push({ x: Math.floor(view.xOf(n * stepNs)), text });
	}
	return ticks;
}

/** Also clears the head of the rows that have scrolled under it. */
export function drawAxis({ context, view, headHeight }: Scene, ticks: Tick[]): void {
	context.fillStyle = css(THEME.paper);
	context.fillRect(0, 0, view.width, headHeight);
	context.fillStyle = css(THEME.faint);
	context.fillRect(0, AXIS_HEIGHT - 1, view.width, 1);
	for (const { x, text } of ticks) {
		context.fillRect(x, TICK_MARGIN, 1, AXIS_HEIGHT - TICK_MARGIN);
		if (x + TICK_MARGIN + context.measureText(text).width <= view.width) {
			context.fillText(text, x + TICK_MARGIN, AXIS_HEIGHT / 2);
		}
	}
}
