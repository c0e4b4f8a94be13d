// SPDX-License-Identifier: BSD-3-Clause
// Decodes what postproc/html/points.c writes.
import { type Column, readFrame } from "./columns";

export interface Point {
	timeNs: number;
	cpu: number;
	/** One more than the thread's index, or 0. */
	who: number;
}

export interface Mark extends Point {
	text: string;
}

export interface Wakeup {
	from: Point;
	to: Point;
}

function readPoint(timeNs: number, places: Column): Point {
	return { timeNs, cpu: places.next(), who: places.next() };
}

export function decodeMarks(bytes: Uint8Array): Mark[] {
	const { count, columns } = readFrame(bytes);
	const [times, places, details] = columns;
	const lines = new TextDecoder().decode(details.bytes).split("\n");
	let timeNs = 0;
	return Array.from({ length: count }, (_, i) => {
		timeNs += times.next();
		return { ...readPoint(timeNs, places), text: JSON.parse(lines[i]) };
	});
}

export function decodeWakeups(bytes: Uint8Array): Wakeup[] {
	const { count, columns } = readFrame(bytes);
	const [times, places, delays] = columns;
	let timeNs = 0;
	return Array.from({ length: count }, () => {
		timeNs += times.next();
		return { to: readPoint(timeNs, places), from: readPoint(timeNs - delays.next(), places) };
	});
}
