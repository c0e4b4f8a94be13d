// SPDX-License-Identifier: BSD-3-Clause
// What more there is to say of a span, and where to go from it, beyond what its tooltip has.
import type { Fact } from "./dom";
import type { Arrow } from "./draw-links";
import { exactTime, printable } from "./format";
import { type Hover, resultText } from "./hover";
import { type Interval, intervalOf, isOfRequest } from "./interval";
import type { Row } from "./layout";
import type { Thread } from "./manifest";
import { runStart, type Span, spanAt } from "./query";
import type { Scene } from "./scene";
import { gaugeText, isGap, whoTitle } from "./span-names";
import { samplesIn } from "./stacks";
import { isRunnable, readWait, wakerText } from "./wait";

/** Bounds the search for the end of a call, or for the wakeup before a run. */
const MOST_STEPS = 1000;
const MOST_WOKEN = 4;

/** Another span, by a moment that it covers. */
export interface Jump {
	title: string;
	row: Row;
	timeNs: number;
}

export interface Leads {
	facts: Fact[];
	/** The one back to its cause comes first. */
	jumps: Jump[];
	stack?: { title: string; id: number };
	/** A request, or the phase of one, that the span belongs to. */
	request?: Interval;
}

function jump(title: string, row: Row | undefined, timeNs: number): Jump[] {
	return row ? [{ title, row, timeNs }] : [];
}

function identityFacts({ pid, nsTid, nsPid, cgroup }: Thread): Fact[] {
	const facts: Fact[] = [["Process", String(pid ?? "unknown")]];
	if (nsTid) facts.push(["In its container", `thread ${nsTid} of process ${nsPid}`]);
	if (cgroup) facts.push(["Cgroup", printable(cgroup)]);
	return facts;
}

/** Interrupts and waits split a call into spans, of which the last has the result. */
function laterResult({ store, manifest }: Scene, thread: Thread, span: Span): Fact[] {
	const name = span.label.inside ?? span.label.name;
	let next: Span | undefined = span;
	for (let step = 0; next && step < MOST_STEPS; step++) {
		const { label, endNs }: Span = next;
		if (["user", "unknown", "inferred"].includes(manifest.categories[label.category].name)) break;
		if (label.returns && (label.name !== name || next === span)) break;
		if (label.returns) return [["Returns", `${resultText(next)} at ${exactTime(endNs)}`]];
		next = spanAt(store, thread, endNs);
	}
	return [];
}

/** The blocked span that `span` is, or that the thread was in before it came to `span`. */
function blockedBefore({ store }: Scene, thread: Thread, span: Span): Span | undefined {
	const cameNs = span.label.cause ? span.endNs : runStart(store, thread, span.startNs);
	let wait = cameNs ? spanAt(store, thread, cameNs - 1) : undefined;
	for (let step = 0; wait && isRunnable(wait.label) && step < MOST_STEPS; step++) {
		wait = spanAt(store, thread, wait.startNs - 1);
	}
	return wait?.label.cause && wait.label.name === "blocked" ? wait : undefined;
}

function addWaker(leads: Leads, scene: Scene, thread: Thread, span: Span): void {
	const { manifest, layout } = scene;
	const blocked = blockedBefore(scene, thread, span);
	const wait = blocked && readWait(manifest, blocked);
	if (!blocked || !wait?.waker) return;
	if (blocked.startNs !== span.startNs) {
		leads.facts.push([
			"Last woken by",
			`${wakerText(manifest, wait)}, at ${exactTime(blocked.endNs)}`,
		]);
	}
	const row = layout.threadRow(wait.other) ?? layout.cpus[wait.cpu ?? -1];
	leads.jumps.push(...jump("Go to its waker", row, blocked.endNs));
}

function addWait(leads: Leads, { manifest, layout }: Scene, span: Span): void {
	const { stack, cpu } = readWait(manifest, span);
	leads.stack = { title: "Stack when it left the CPU", id: stack };
	if (!isRunnable(span.label)) return;
	leads.jumps.push(
		...jump("Go to the CPU that it waited for", layout.cpus[cpu ?? -1], span.startNs),
	);
}

function addWoken(leads: Leads, { store, manifest, layout }: Scene, cpu: number, span: Span): void {
	const { startNs, endNs } = span;
	const extents = manifest.lists.wakeups.filter(
		(each) => each.endNs >= startNs && each.startNs < endNs,
	);
	const woken = extents
		.slice(0, MOST_WOKEN)
		.flatMap(({ tile }) => store.wakeups(tile) ?? [])
		.filter(({ from }) => from.cpu === cpu && from.timeNs >= startNs && from.timeNs < endNs);
	for (const { to } of woken.slice(0, MOST_WOKEN)) {
		const title = `Go to ${whoTitle(manifest, to.who)}, which it woke`;
		leads.jumps.push(...jump(title, layout.threadRow(to.who), to.timeNs));
	}
}

function addCpuState(leads: Leads, scene: Scene, cpu: number, span: Span): void {
	const { store, manifest, looks } = scene;
	for (const track of manifest.tracks.filter(
		(each) => each.cpu === cpu && each.peak !== undefined,
	)) {
		const reading = spanAt(store, { tile: track.lanes[0], busyNs: 0 }, span.startNs);
		if (!reading || isGap(reading.label)) continue;
		leads.facts.push([looks[reading.label.category].title, gaugeText(track.kind, reading.who)]);
	}
	const sample = samplesIn(scene, span).find(
		(each) => each.cpu === cpu && each.timeNs < span.endNs,
	);
	if (sample) leads.stack = { title: `Sampled at ${exactTime(sample.timeNs)}`, id: sample.stack };
}

function addInterval(leads: Leads, scene: Scene, row: Row, span: Span): void {
	const { layout } = scene;
	const { label, who, startNs, endNs } = span;
	const whole = intervalOf(scene, row, span);
	const other = layout.threadRow(whole?.other ?? 0);
	if (isOfRequest(label)) leads.request = whole;
	if (label.interval === "lockWanted")
		leads.jumps.push(...jump("Go to its holder", other, startNs));
	const timeNs = label.interval === "queued" ? endNs : startNs;
	leads.jumps.push(...jump("Go to its thread", layout.threadRow(who), timeNs));
}

/** A nested call lies in a lane below the one that its arrow leads to. */
function gpuJumps({ store, layout }: Scene, row: Row, { link, isWait }: Arrow): Jump[] {
	const before = Number(isWait);
	const timeNs = (row.stream ? link.callNs : link.runNs) - before;
	const lanes = row.stream ? layout.callers[link.caller] : layout.streams[link.stream];
	const exact = lanes.find((lane) => {
		const span = spanAt(store, lane.data, timeNs);
		return span?.label.gpu && (isWait ? span.endNs : span.startNs) === timeNs + before;
	});
	const titles = row.stream
		? ["Go to its launch", "Go to the call that waited for it"]
		: ["Go to its run", "Go to the run that it waited for"];
	return jump(titles[before], exact ?? lanes[row.stream ? 0 : link.lane], timeNs);
}

export function leadsOf(scene: Scene, row: Row, { span, arrows, stack }: Hover): Leads {
	const leads: Leads = { facts: [], jumps: [] };
	if (stack) leads.stack = { title: "Stack", id: stack };
	for (const arrow of [...(arrows ?? [])].sort((a, b) => Number(a.isWait) - Number(b.isWait))) {
		leads.jumps.push(...gpuJumps(scene, row, arrow));
	}
	if (span?.label.interval) addInterval(leads, scene, row, span);
	if (!span || row.lane !== undefined) return leads;

	const thread = row.thread ?? scene.manifest.threads[span.who - 1];
	const cpu = row.cpu ?? span.cpu;
	if (thread) {
		leads.facts.push(...laterResult(scene, thread, span), ...identityFacts(thread));
		addWaker(leads, scene, thread, span);
	}
	if (span.label.cause) addWait(leads, scene, span);
	if (cpu !== undefined) {
		addWoken(leads, scene, cpu, span);
		addCpuState(leads, scene, cpu, span);
	}
	return leads;
}
