// SPDX-License-Identifier: BSD-3-Clause
// The tables of the panel's tabs: a column of names, some of numbers, and perhaps one of remarks.
import { make } from "./dom";

type Cell = Node | string;
export type Cells = [name: Cell, numbers: Cell[], remark?: Cell];

export function tableLine([name, numbers, remark]: Cells, tag = "td"): HTMLElement {
	return make(
		"tr",
		"",
		make(tag, "", name),
		...numbers.map((number) => make(tag, "number", number)),
		remark === undefined ? "" : make(tag, "", remark),
	);
}

export function table(headings: Cells, lines: HTMLElement[]): HTMLTableElement {
	const head = make("thead", "", tableLine(headings, "th"));
	return make("table", "", head, make("tbody", "", ...lines)) as HTMLTableElement;
}
