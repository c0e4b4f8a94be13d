// SPDX-License-Identifier: BSD-3-Clause
// How many hits a search has, and how long they are, from the index alone.
import { Column } from "./columns";
import { type Entry, movedOf, type SearchIndex } from "./search-index";

/** Both limits are included. */
export interface Query {
	/** 1 for each name that is wanted. */
	names: Uint8Array;
	leastNs: number;
	mostNs: number;
}

export interface Total {
	count: number;
	ns: number;
	longestNs: number;
}

export function accepts(query: Query, name: number | undefined, ns: number): boolean {
	return ns >= query.leastNs && ns <= query.mostNs && name !== undefined && query.names[name] > 0;
}

/** Without those that are moved. */
export function totalOf(entry: Entry, { leastNs, mostNs }: Query): Total {
	const [durations, counts] = [new Column(entry.durations), new Column(entry.counts)];
	const total = { count: 0, ns: 0, longestNs: 0 };
	for (let ns = 0; !durations.done; ) {
		ns += durations.next();
		if (ns > mostNs) break;
		const count = counts.next();
		if (ns < leastNs) continue;
		total.count += count;
		total.ns += count * ns;
		total.longestNs = ns;
	}
	return total;
}

export function addTo(sum: Total, more: Total): void {
	sum.count += more.count;
	sum.ns += more.ns;
	sum.longestNs = Math.max(sum.longestNs, more.longestNs);
}

/** By name, for those that have a hit. */
export function countHits(index: SearchIndex, query: Query): Map<number, Total> {
	const totals = new Map<number, Total>();
	const add = (name: number, more: Total): void => {
		const sum = totals.get(name);
		if (sum) addTo(sum, more);
		else if (more.count) totals.set(name, more);
	};
	const addOne = (name: number, ns: number): void => {
		if (accepts(query, name, ns)) add(name, { count: 1, ns, longestNs: ns });
	};
	for (const chapter of index.chapters) {
		for (const entry of index.entriesOf(chapter, (name) => query.names[name] > 0)) {
			add(entry.name, totalOf(entry, query));
			for (const { ns } of movedOf(chapter, entry)) addOne(entry.name, ns);
		}
	}
	for (const { names, lengths } of index.marks) {
		for (let i = 0; i < names.length; i++) addOne(names[i], lengths[i]);
	}
	return totals;
}
