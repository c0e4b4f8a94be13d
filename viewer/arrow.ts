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
	const shaft = new Path2D();
	const ends = new Path2D();

	for (const { x, y } of points) shaft.lineTo(x, y);
	ends.arc(points[0].x, points[0].y, TAIL_RADIUS, 0, 2 * Math.PI);
	ends.moveTo(tip.x, tip.y);
	for (const side of [angle - HEAD_ANGLE, angle + HEAD_ANGLE]) {
		ends.lineTo(tip.x - HEAD_LENGTH * Math.cos(side), tip.y - HEAD_LENGTH * Math.sin(side));
	}
	ends.closePath();

	// A pale outline keeps it visible on dark spans.
	context.strokeStyle = `${css(THEME.paper)}b0`;
	context.lineWidth = width + 1.5;
	context.stroke(shaft);
	context.stroke(ends);
	context.strokeStyle = context.fillStyle = css(color);
	context.lineWidth = width;
	context.setLineDash(dashes);
	context.stroke(shaft);
	context.setLineDash([]);
	context.fill(ends);
}
