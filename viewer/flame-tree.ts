// SPDX-License-Identifier: BSD-3-Clause
// Sums a stretch of time by process, thread and stack. It reads tiles past the store, since
// it may need far more of them than that keeps.
import { printable, threadName } from "./format";
import type { Manifest, RowData, Thread } from "./manifest";
import { decodeSamples } from "./point-tile";
import { settled } from "./query";
import { ITEM_SPAN, RowTile } from "./row-tile";
import { labelText } from "./span-names";
import { framesOf, type StackFrame } from "./stacks";
import type { Store } from "./store";
import type { Stretch } from "./view";

export type FlameKind = "onCpu" | "samples" | "offCpu";

export interface Flame {
	name: string;
	ns: number;
	/** The name of the category whose colour it has. Processes and threads have none. */
	look?: string;
	children: Map<string, Flame>;
}

/** With no rows, it covers all. */
export interface Scope extends Stretch {
	rows: Set<RowData>;
	signal: AbortSignal;
}

/** A label of a thread, by the number that tiles give it, with a stack. Samples have no label. */
type Add = (who: number, label: number, stack: number, ns: number) => void;

const NO_LABEL = -1;
const MOST_NUMBERED = 16;

/** Visits each item of the lowest tiles, with its time inside the scope. */
async function scan(
	store: Store,
	id: number | undefined,
	scope: Scope,
	visit: (tile: RowTile, item: number, ns: number) => void,
): Promise<void> {
	if (id === undefined || scope.signal.aborted) return;
	const { startNs, endNs } = scope;
	const tile = new RowTile(await store.source.read(id), store.source.manifest.labels);
	const { starts, children } = tile;
	for (const child of children) {
		const isInside = starts[child.end] > startNs && starts[child.first] < endNs;
		if (isInside) await scan(store, child.tile, scope, visit);
	}
	for (let i = tile.find(startNs); !children.length && i < tile.length && starts[i] < endNs; i++) {
		visit(tile, i, Math.min(endNs, starts[i + 1]) - Math.max(startNs, starts[i]));
	}
}

function covers({ cpus, threads }: Manifest, { rows }: Scope, cpu: number, who: number): boolean {
	return !rows.size || rows.has(cpus[cpu]) || (who > 0 && rows.has(threads[who - 1]));
}

async function addOnCpu(store: Store, scope: Scope, add: Add): Promise<void> {
	const { manifest } = store.source;
	const busy = manifest.labels.map(({ category }) => manifest.categories[category].busy);
	const hasThreads = manifest.threads.some((thread) => scope.rows.has(thread));
	for (const [cpu, row] of manifest.cpus.entries()) {
		const coversAll = covers(manifest, scope, cpu, 0);
		if (!coversAll && !hasThreads) continue;
		await scan(store, row.tile, scope, (tile, item, ns) => {
			const [who, label] = [tile.who[item], tile.what[item] - ITEM_SPAN];
			if (busy[label] && (coversAll || covers(manifest, scope, cpu, who))) add(who, label, 0, ns);
		});
	}
}

async function addSamples({ source }: Store, scope: Scope, add: Add): Promise<void> {
	const { manifest } = source;
	for (const { tile, startNs, endNs } of manifest.lists.samples) {
		if (endNs < scope.startNs || startNs >= scope.endNs || scope.signal.aborted) continue;
		for (const { timeNs, cpu, who, stack } of decodeSamples(await source.read(tile))) {
			const isInside = timeNs >= scope.startNs && timeNs < scope.endNs;
			if (!isInside || !covers(manifest, scope, cpu, who)) continue;
			add(who, NO_LABEL, stack, manifest.stacks.sampleNs);
		}
	}
}

/** Unless threads are chosen, it leaves out those blocked throughout, which would drown the rest. */
async function addOffCpu(store: Store, scope: Scope, add: Add): Promise<void> {
	const { threads, labels } = store.source.manifest;
	const hasThreads = scope.rows.size > 0;
	for (const [index, thread] of threads.entries()) {
		if (hasThreads && !scope.rows.has(thread)) continue;
		await scan(store, thread.tile, scope, (tile, item, ns) => {
			const label = tile.what[item] - ITEM_SPAN;
			const isDormant = ns === scope.endNs - scope.startNs && labels[label]?.name === "blocked";
			if (label >= 0 && (hasThreads || !isDormant)) add(index + 1, label, tile.detail(item, 0), ns);
		});
	}
}

type Level = Pick<Flame, "name" | "look">;

/** Threads that differ only in their numbers are one, if each alone would be a sliver. */
function poolNames(threads: Thread[]): Map<string, string> {
	const pools = new Map<string, string[]>();
	for (const name of new Set(threads.map(threadName))) {
		const pool = name.replace(/\d+/g, "#");
		if (!pools.get(pool)?.push(name)) pools.set(pool, [name]);
	}
	return new Map(
		[...pools].flatMap(([pool, names]) =>
			names.length > MOST_NUMBERED ? names.map((name) => [name, pool] as const) : [],
		),
	);
}

/** Processes of one name are one, and so are their threads of one name. */
function threadLevels(all: Thread[], inGraph: Thread[]): (thread?: Thread) => Level[] {
	const leaders = new Map(all.map((thread) => [`${thread.tid} ${thread.host}`, thread]));
	const pools = poolNames(inGraph);
	return (thread) => {
		if (!thread) return [{ name: "interrupts and scheduling while idle" }];
		const own = threadName(thread);
		const leader = leaders.get(`${thread.pid ?? thread.tid} ${thread.host}`) ?? thread;
		const process = thread.kthread ? "kernel threads" : threadName(leader);
		const name = pools.get(own) ?? own;
		return own === process ? [{ name }] : [{ name: process }, { name }];
	};
}

function frameLevels(frames: StackFrame[]): Level[] {
	return frames
		.map(({ name, kernel }) => ({ name: printable(name), look: kernel ? "call" : "user" }))
		.reverse();
}

function grow(root: Flame, levels: Level[], ns: number): void {
	let node = root;
	root.ns += ns;
	for (const level of levels) {
		const key = `${level.look} ${level.name}`;
		const child = node.children.get(key) ?? { ...level, ns: 0, children: new Map() };
		node.children.set(key, child);
		child.ns += ns;
		node = child;
	}
}

export async function buildFlame(store: Store, kind: FlameKind, scope: Scope): Promise<Flame> {
	const { labels, threads, categories } = store.source.manifest;
	const stride = labels.length + 1;
	// By stack, and then by thread and label in one number.
	const sums = new Map<number, Map<number, { ns: number }>>();
	const add: Add = (who, label, stack, ns) => {
		const key = who * stride + label + 1;
		const ofStack = sums.get(stack) ?? new Map();
		if (!ofStack.size) sums.set(stack, ofStack);
		const sum = ofStack.get(key);
		if (sum) sum.ns += ns;
		else ofStack.set(key, { ns });
	};
	await { onCpu: addOnCpu, samples: addSamples, offCpu: addOffCpu }[kind](store, scope, add);

	const stacks = [...sums.keys()];
	const frames = await settled(store, () => stacks.map((stack) => framesOf(store, stack)));
	const threadOf = (key: number): Thread | undefined => threads[Math.floor(key / stride) - 1];
	const keys = [...sums.values()].flatMap((ofStack) => [...ofStack.keys()]);
	const levelsOf = threadLevels(threads, [...new Set(keys.flatMap((key) => threadOf(key) ?? []))]);
	const root: Flame = { name: "all", ns: 0, children: new Map() };
	for (const [i, ofStack] of [...sums.values()].entries()) {
		const stack = frameLevels(frames[i]);
		for (const [key, { ns }] of ofStack) {
			const label = labels[(key % stride) - 1];
			const what = label ? [{ name: labelText(label), look: categories[label.category].name }] : [];
			grow(root, [...levelsOf(threadOf(key)), ...what, ...stack], ns);
		}
	}
	return root;
}
