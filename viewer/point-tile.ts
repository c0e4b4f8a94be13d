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

export interface Sample extends Point {
	stack: number;
}

export interface Wakeup {
	from: Point;
	to: Point;
}

/** A launch and the start of its run, or a sync's return and the end of what it waited for. */
export interface Link {
	callNs: number;
	runNs: number;
	caller: number;
	stream: number;
	lane: number;
}

/** A mark that has a length, made by a thread that calls CUDA. */
export interface Range {
	timeNs: number;
	lengthNs: number;
	caller: number;
	text: string;
}

export function readLines(details: Column): string[] {
	return new TextDecoder().decode(details.bytes).split("\n");
}

function readPoint(timeNs: number, places: Column): Point {
	return { timeNs, cpu: places.next(), who: places.next() };
}

export function decodeMarks(bytes: Uint8Array): Mark[] {
	const { count, columns } = readFrame(bytes);
	const [times, places, details] = columns;
	const lines = readLines(details);
	let timeNs = 0;
	return Array.from({ length: count }, (_, i) => {
		timeNs += times.next();
		return { ...readPoint(timeNs, places), text: JSON.parse(lines[i]) };
	});
}

export function decodeSamples(bytes: Uint8Array): Sample[] {
	const { count, columns } = readFrame(bytes);
	const [times, places, stacks] = columns;
	let timeNs = 0;
	return Array.from({ length: count }, () => {
		timeNs += times.next();
		return { timeNs, cpu: places.next(), who: places.next(), stack: stacks.next() };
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

export function decodeLinks(bytes: Uint8Array): Link[] {
	const { count, columns } = readFrame(bytes);
	const [times, places] = columns;
	let callNs = 0;
	return Array.from({ length: count }, () => {
		callNs += times.nextSigned();
		const runNs = callNs + times.nextSigned();
		return { callNs, runNs, caller: places.next(), stream: places.next(), lane: places.next() };
	});
}

export function decodeRanges(bytes: Uint8Array): Range[] {
	const { count, columns } = readFrame(bytes);
	const [times, places, details] = columns;
	const lines = readLines(details);
	let timeNs = 0;
	return Array.from({ length: count }, (_, i) => {
		timeNs += times.nextSigned();
		const lengthNs = times.nextSigned();
		return { timeNs, lengthNs, caller: places.next(), text: JSON.parse(lines[i]) };
	});
}
