// SPDX-License-Identifier: BSD-3-Clause
// A search's hits by name, with most time first.
import { button, make, swatch } from "./dom";
import { count, roughTime } from "./format";
import type { Scene } from "./scene";
import { addTo, type Total } from "./search-count";
import type { Name, SearchIndex } from "./search-index";

const MOST_LINES = 50;

/** Names that read the same. */
export interface Line extends Total {
	name: Name;
	names: number[];
}

function linesOf(index: SearchIndex, totals: Map<number, Total>): Line[] {
	const lines = new Map<string, Line>();
	for (const [number, total] of totals) {
		const name = index.names[number];
		const key = `${name.label?.category} ${name.text}`;
		const line = lines.get(key) ?? { name, names: [], count: 0, ns: 0, longestNs: 0 };
		addTo(line, total);
		line.names.push(number);
		lines.set(key, line);
	}
	return [...lines.values()].sort((a, b) => b.ns - a.ns || b.count - a.count);
}

function rowOf(scene: Scene, line: Line, showLongest: (line: Line) => void): HTMLElement {
	const { label, text } = line.name;
	const look = label && scene.looks[label.category];
	const cell = (content: Node | string): HTMLElement => make("td", "number", content);
	const longest = line.ns ? roughTime(line.longestNs) : "first";
	return make(
		"tr",
		"",
		make("td", "found", text),
		make("td", "", ...(look ? [swatch(look), look.title] : ["mark"])),
		cell(count(line.count)),
		cell(line.ns ? roughTime(line.ns) : ""),
		cell(line.ns ? roughTime(Math.round(line.ns / line.count)) : ""),
		cell(button(longest, () => showLongest(line), "Go to it")),
	);
}

export function tableOf(
	scene: Scene,
	index: SearchIndex,
	totals: Map<number, Total>,
	showLongest: (line: Line) => void,
): HTMLElement[] {
	const lines = linesOf(index, totals);
	if (!lines.length) return [];
	const words = ["Name", "Kind"].map((title) => make("th", "", title));
	const numbers = ["Count", "Total", "Mean", "Longest"].map((title) => make("th", "number", title));
	const rows = lines.slice(0, MOST_LINES).map((line) => rowOf(scene, line, showLongest));
	const table = make(
		"table",
		"",
		make("thead", "", make("tr", "", ...words, ...numbers)),
		make("tbody", "", ...rows),
	);
	const more = lines.length - rows.length;
	return more ? [table, make("p", "hint", `And ${count(more)} more names.`)] : [table];
}
