// SPDX-License-Identifier: BSD-3-Clause
// Draws one arrow, of whatever sort.
import { type ArrowStyle, css, THEME } from "./palette";
import type { Position } from "./scene";

export const PIXELS_PER_ARROW = 25;
/** Bounds the loading where long waits stretch many tiles over the view. */
export const MOST_TILES = 32;
const HEAD_LENGTH = 8;
const HEAD_ANGLE = 0.4;
const TAIL_RADIUS = 2.5;
/** A canvas draws nothing sensible for points that are very far outside it. */
export const OUTSIDE = 20;

export function drawArrow(
	context: CanvasRenderingContext2D,
	points: Position[],
	{ color, dashes }: ArrowStyle,
	width = 1,
): void {
	const [before, tip] = points.slice(-2);
	const angle = Math.atan2(tip.y - before.y, tip.x - before.x);
	const trace = (withShaft: boolean, withEnds: boolean): void => {
		context.beginPath();
		if (withShaft) {
			context.moveTo(points[0].x, points[0].y);
			for (const { x, y } of points.slice(1)) context.lineTo(x, y);
		}
		if (!withEnds) return;
		context.moveTo(points[0].x + TAIL_RADIUS, points[0].y);
		context.arc(points[0].x, points[0].y, TAIL_RADIUS, 0, 2 * Math.PI);
		context.moveTo(tip.x, tip.y);
		for (const side of [angle - HEAD_ANGLE, angle + HEAD_ANGLE]) {
			context.lineTo(tip.x - HEAD_LENGTH * Math.cos(side), tip.y - HEAD_LENGTH * Math.sin(side));
		}
		context.closePath();
	};

	// An outline keeps it visible on spans of its own colour.
	context.strokeStyle = `${css(THEME.paper)}b0`;
	context.lineWidth = width + 1.5;
	trace(true, true);
	context.stroke();
	context.strokeStyle = context.fillStyle = css(color);
	context.lineWidth = width;
	context.setLineDash(dashes);
	trace(true, false);
	context.stroke();
	context.setLineDash([]);
	trace(false, true);
	context.fill();
}
