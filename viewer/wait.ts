// SPDX-License-Identifier: BSD-3-Clause
// What postproc/html/timeline.c knows of a wait, and that in words.
import type { Fact } from "./dom";
import { cpuNumber, printable } from "./format";
import type { Label, Manifest } from "./manifest";
import type { Span } from "./query";
import { whoTitle } from "./span-names";

const WAKER_KINDS = [undefined, "thread", "interrupt", "timer"] as const;

const REASONS: Record<string, string> = {
	runnable: "waiting for a CPU",
	throttled: "its cgroup had used up its CPU quota",
	fault: "a page fault",
	swap: "reading from swap",
	reclaim: "memory reclaim",
	compaction: "memory compaction",
	sleep: "sleeping until a timer",
	futex: "a futex",
	lock: "a lock",
	pipe: "a pipe",
	disk: "a disk",
	network: "the network",
	memory: "free memory",
	child: "a child process",
	gpu: "a GPU",
	poll: "polling for an event",
};

export interface Wait {
	stack: number;
	/** Where the waker ran, or the CPU that a runnable thread waited for. */
	cpu?: number;
	/** The thread that woke it or held that CPU, by the number that tiles give it, or 0. */
	other: number;
	severalHolders?: boolean;
	waker?: { kind: "thread" | "interrupt" | "timer"; doing: Label };
}

export function isRunnable({ name, cause }: Label): boolean {
	return cause !== undefined && name === "runnable";
}

/** For a span whose label has a cause. */
export function readWait({ labels }: Manifest, { label, tile, item }: Span): Wait {
	const [stack, cpu, other, code] = [0, 1, 2, 3].map((index) => tile.detail(item, index));
	const wait = { stack, cpu: cpu ? cpu - 1 : undefined, other };
	if (isRunnable(label)) return { ...wait, severalHolders: code > 0 };
	const kind = WAKER_KINDS[code & 3];
	return { ...wait, waker: kind && { kind, doing: labels[code >> 2] } };
}

export function wakerText(manifest: Manifest, { waker, other, cpu }: Wait): string {
	if (!waker) return "unknown";
	const doing = ["user", "kernel"].includes(waker.doing.name) ? "" : printable(waker.doing.name);
	if (waker.kind === "thread") return `${whoTitle(manifest, other)}${doing && ` in ${doing}`}`;
	return `${waker.kind === "timer" ? "a timer" : doing || "an interrupt"} on CPU ${cpuNumber(manifest, cpu as number)}`;
}

export function waitFacts(manifest: Manifest, span: Span): Fact[] {
	const { label } = span;
	const wait = readWait(manifest, span);
	if (label.name === "unknown") return [];
	const facts: Fact[] = [["Reason", REASONS[label.cause ?? ""] ?? "unknown"]];
	if (!isRunnable(label)) {
		return [
			...facts,
			["Woken by", label.unfinished ? "not within the trace" : wakerText(manifest, wait)],
		];
	}
	if (wait.cpu !== undefined) facts.push(["Waited for", `CPU ${cpuNumber(manifest, wait.cpu)}`]);
	if (label.cause === "throttled") return facts;
	const holder = wait.other
		? whoTitle(manifest, wait.other)
		: wait.cpu === undefined
			? "unknown"
			: "no thread";
	return [...facts, ["Held by", `${holder}${wait.severalHolders ? ", among others" : ""}`]];
}
