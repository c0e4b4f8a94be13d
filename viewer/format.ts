// SPDX-License-Identifier: BSD-3-Clause
// Numbers and names as text.
import type { Finding, Manifest, Thread } from "./manifest";

const UNITS = ["ns", "µs", "ms", "s"];
const BYTE_UNITS = ["KiB", "MiB", "GiB"];
const DIGITS_PER_UNIT = 3;
const NARROW_SPACE = "\u202f";

function unitOf(ns: number): number {
	let unit = 0;
	while (unit < UNITS.length - 1 && ns >= 1000 ** (unit + 1)) unit++;
	return unit;
}

/** Three or four digits: "12.3 ms". */
export function roughTime(ns: number): string {
	const unit = unitOf(ns);
	const value = ns / 1000 ** unit;
	return `${unit && value < 100 ? value.toPrecision(3) : Math.round(value)} ${UNITS[unit]}`;
}

/** Every digit down to `stepNs`, in the unit that suits `likeNs`: "12.345 678 ms". */
export function exactTime(ns: number, stepNs = 1, likeNs = ns): string {
	if (ns < 0) return `-${exactTime(-ns, stepNs, Math.abs(likeNs))}`;
	const unit = unitOf(likeNs);
	const places = unit * DIGITS_PER_UNIT;
	const digits = String(ns).padStart(places + 1, "0");
	const point = digits.length - places;
	const shown = Math.max(0, places - (String(stepNs).length - 1));
	const groups = digits.slice(point, point + shown).match(/.{1,3}/g);
	return `${digits.slice(0, point)}${groups ? `.${groups.join(NARROW_SPACE)}` : ""} ${UNITS[unit]}`;
}

export function count(value: number): string {
	return value.toLocaleString("en-US");
}

/** "1,572,864 B (1.5 MiB)". */
export function byteSize(bytes: number): string {
	const unit = Math.min(Math.floor(Math.log2(bytes) / 10), BYTE_UNITS.length);
	if (unit < 1) return `${count(bytes)} B`;
	return `${count(bytes)} B (${(bytes / 1024 ** unit).toFixed(1)} ${BYTE_UNITS[unit - 1]})`;
}

export function percent(part: number, whole: number): string {
	const value = (100 * part) / whole;
	return part && value < 0.1 ? "<0.1%" : `${value.toFixed(value && value < 10 ? 1 : 0)}%`;
}

/** Control characters read \xNN, like the bytes that are not UTF-8. */
export function printable(text: string): string {
	return text.replace(/\p{Cc}/gu, (c) => `\\x${c.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

export function threadName(thread: Thread): string {
	return printable(thread.name ?? "unknown");
}

export function threadTitle(thread: Thread): string {
	return `${threadName(thread)} (${thread.tid})${onHost(thread)}`;
}

/** Empty unless the timeline joins several. */
export function onHost({ host }: { host?: string }): string {
	return host === undefined ? "" : ` on ${printable(host)}`;
}

/** What follows "CPU": "3", or "3 on node7". */
export function cpuNumber({ cpus }: Manifest, cpu: number): string {
	return `${cpus[cpu]?.number ?? cpu}${onHost(cpus[cpu] ?? {})}`;
}

export function findingTitle({ name, id }: Finding): string {
	return `${printable(name)}${id ? ` ${id}` : ""}`.trim() || "unnamed";
}

export function some(number: number, noun: string): string {
	return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

export function capital(text: string): string {
	return text.charAt(0).toUpperCase() + text.slice(1);
}
