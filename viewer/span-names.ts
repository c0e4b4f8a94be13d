// SPDX-License-Identifier: BSD-3-Clause
// What a span is called.
import { count, printable, threadName, threadTitle } from "./format";
import { spanTitles, workOf } from "./gpu-names";
import type { Label, Manifest } from "./manifest";

const INTERVAL_WORDS = {
	marked: "",
	request: "",
	work: "work on",
	queued: "queued in",
	lockWanted: "wait for lock",
	lockHeld: "holding lock",
};

/** What fills a lane between its spans. */
export function isGap({ name, gpu, interval }: Label): boolean {
	return !name && !gpu && !interval;
}

/** A wait's reason, unless it is unknown or the rest of its name says as much. */
export function causeWord({ cause, name, inside }: Label): string {
	return cause && ![name, inside, "unknown"].includes(cause) ? cause : "";
}

/** "read", "blocked in read (disk)", "queued in replies". */
export function labelText(label: Label): string {
	const { name, inside, interval } = label;
	if (interval) {
		// A lock with no name goes by "lock 0x…", and the words have "lock" already.
		const own = interval.startsWith("lock") ? name.replace(/^lock (?=0x)/, "") : name;
		return printable(`${INTERVAL_WORDS[interval]} ${own}`.trim() || interval);
	}
	const cause = causeWord(label);
	const text = `${label.major ? "major " : ""}${name}${inside ? ` in ${inside}` : ""}`;
	return printable(cause ? `${text} (${cause})` : text);
}

/** `who` is as in the span's item, or 0. User code and kernel threads go by their thread. */
export function spanName(manifest: Manifest, label: Label, who: number): string {
	if (label.gpu) return spanTitles(label, workOf(manifest.gpu, who))[0];
	const isThreadsOwn = who && !label.interval && ["user", "kernel"].includes(label.name);
	return isThreadsOwn ? threadName(manifest.threads[who - 1]) : labelText(label);
}

/** A thread, by the number that tiles give it. */
export function whoTitle({ threads }: Manifest, who: number): string {
	return who ? threadTitle(threads[who - 1]) : "unknown";
}

/** A value of the gauge whose category has this name. */
export function gaugeText(category: string, value: number): string {
	if (category === "frequency") return `${count(Math.round(value))} MHz`;
	if (category === "misses") return `${Math.round(value) / 1000} per µs`;
	return category === "ipc" ? String(Math.round(value) / 1000) : count(value);
}
