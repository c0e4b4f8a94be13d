// SPDX-License-Identifier: BSD-3-Clause
// Which rows belong together, and what is unfolded at first.

import { onHost, threadName } from "./format";
import { gpuSections } from "./gpu-layout";
import type { Row, Section } from "./layout";
import type { Thread, Track } from "./manifest";
import type { RowSet } from "./row-set";

/** With more than this, CPUs come in folded groups, so that the whole machine fits a window. */
const MOST_SINGLE_CPUS = 64;
const LEAST_CPUS_IN_GROUP = 16;
const MOST_CPU_GROUPS = 32;
/** With more threads than this, processes start folded, unless they are small. */
const MOST_OPEN_THREADS = 40;
const SMALL_PROCESS = 4;
const MOST_OPEN_TRACKS = 6;
/** A folded group draws only its busiest rows, since each costs as much as a row on show. */
const MOST_MEMBERS = 32;
const KERNEL_THREADS = "kernel";

function groupRow(key: string, group: Row["group"], children: Row[], open: boolean): Row {
	const members = children.map(({ data }) => data).sort((a, b) => b.busyNs - a.busyNs);
	const busyNs = members.reduce((sum, data) => sum + data.busyNs, 0);
	return { key, data: { busyNs }, group, members: members.slice(0, MOST_MEMBERS), children, open };
}

function cpuRows(keyPrefix: string, cpus: Row[]): Row[] {
	if (cpus.length <= MOST_SINGLE_CPUS) return cpus;
	const size = Math.max(LEAST_CPUS_IN_GROUP, Math.ceil(cpus.length / MOST_CPU_GROUPS));
	return Array.from({ length: Math.ceil(cpus.length / size) }, (_, i) => {
		const some = cpus.slice(i * size, (i + 1) * size);
		const name = `CPUs ${i * size}–${i * size + some.length - 1}`;
		return some.length > 1 ? groupRow(`${keyPrefix}g${i}`, { name }, some, false) : some[0];
	});
}

/** A process goes by its first thread's name, or else by its busiest thread's. */
function processName({ manifest }: RowSet): (pid: number, busiest: Thread) => string {
	const firsts = manifest.threads.filter(({ tid, pid }) => tid === pid);
	const leaders = new Map(firsts.map((thread) => [`${thread.pid} ${thread.host}`, thread]));
	return (pid, busiest) => threadName(leaders.get(`${pid} ${busiest.host}`) ?? busiest);
}

/** Busiest first. A process with one thread here is just that thread. */
function processRows(set: RowSet, keyPrefix: string, threads: Row[]): Row[] {
	const processes = new Map<number | string, Row[]>();
	for (const row of threads) {
		const id = row.thread?.kthread ? KERNEL_THREADS : (row.thread?.pid ?? row.key);
		if (!processes.get(id)?.push(row)) processes.set(id, [row]);
	}
	const nameOf = processName(set);
	return [...processes]
		.map(([id, rows]) => {
			if (rows.length === 1) return rows[0];
			const group =
				typeof id === "number"
					? { name: nameOf(id, rows[0].thread as Thread), pid: id }
					: { name: "Kernel threads" };
			const open = threads.length <= MOST_OPEN_THREADS || rows.length <= SMALL_PROCESS;
			return groupRow(`${keyPrefix}${id}`, group, rows, open);
		})
		.sort((a, b) => b.data.busyNs - a.data.busyNs);
}

function focusSection({ focus, focused, featured, cpus }: RowSet): Section {
	const cpu = cpus[focus?.cpu ?? -1];
	const copy = cpu ? [{ key: `${cpu.key}.0`, data: cpu.data, cpu: cpu.cpu }] : [];
	return {
		key: "focus",
		title: `${focus?.whose} thread${cpu ? " and CPU" : ""}`,
		children: focused && !featured.rows.includes(focused) ? [focused, ...copy] : [],
		open: true,
		fixed: true,
	};
}

function trackSection(set: RowSet, kind: Track["kind"], title: string): Section {
	const children = set.tracksOfKind(kind).sort((a, b) => b.data.busyNs - a.data.busyNs);
	const count = children.length;
	return { key: kind, title, children, count, open: count <= MOST_OPEN_TRACKS };
}

function requestSection(set: RowSet): Section {
	const children = [...set.requests, ...set.tracksOfKind("requests")];
	return { key: "requests", title: "Requests", children, open: true };
}

/** Of the one machine, or of one of the hosts that a timeline joins. */
function hostSections(set: RowSet, byProcess: boolean, host?: string): Section[] {
	const prefix = host === undefined ? "" : `h${set.manifest.hosts?.indexOf(host)}.`;
	const above = new Set([set.focused, ...set.featured.rows]);
	const isHere = ({ data }: Row): boolean => data.host === host;
	const section = (key: string, title: string, rows: Row[], children: Row[]): Section => ({
		key: prefix + key,
		title: title + onHost({ host }),
		children,
		count: rows.length,
		open: key !== "asleep",
		wide: host !== undefined,
	});
	const threadSection = (key: string, title: string, ran: boolean): Section => {
		const rows = set.threadsByWork.filter(
			(row) => isHere(row) && !above.has(row) && row.data.busyNs > 0 === ran,
		);
		const keyPrefix = prefix + (ran ? "p" : "q");
		return section(key, title, rows, byProcess ? processRows(set, keyPrefix, rows) : rows);
	};
	const cpus = set.cpus.filter(isHere);
	return [
		section("cpus", "CPUs", cpus, cpuRows(prefix, cpus)),
		threadSection("threads", "Threads", true),
		threadSection("asleep", "Threads that never ran", false),
	];
}

export function sectionsOf(set: RowSet, byProcess: boolean): Section[] {
	const { title, rows: featured } = set.featured;
	const { hosts = [undefined] } = set.manifest;
	const [cpus, ...rest] = hosts.flatMap((host?: string) => hostSections(set, byProcess, host));
	const tracks = [
		trackSection(set, "queue", "Queues"),
		trackSection(set, "lock", "Locks"),
		trackSection(set, "intervals", "Intervals"),
	];
	return [
		{ key: "featured", title, children: featured, open: true, fixed: true },
		focusSection(set),
		requestSection(set),
		...gpuSections(set),
		cpus,
		...(hosts.length > 1 ? [...rest, ...tracks] : [...tracks, ...rest]),
	].filter(({ children }) => children.length);
}
