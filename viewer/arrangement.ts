// SPDX-License-Identifier: BSD-3-Clause
// What the user has done to the rows: folded, pinned, sorted, filtered, grouped and sized them.
import type { Row, Section } from "./layout";
import type { Manifest, RowData } from "./manifest";
import { rowTitle, searchText } from "./row-titles";

export const SORTS = {
	usual: "Usual order",
	busy: "Busiest overall",
	view: "Busiest in view",
	name: "By name",
	id: "By number",
};
export const SIZES = { normal: "Normal rows", compact: "Compact rows", tiny: "Tiny rows" };

type Node = Row | Section;

const collator = new Intl.Collator("en", { numeric: true });

function idOf(row: Row): number {
	const own = row.cpu ?? row.thread?.tid ?? row.stream?.id ?? row.caller?.tid ?? row.group?.pid;
	return own ?? row.children?.[0].cpu ?? Number(row.request?.id ?? 0);
}

/** Finds any of the parts between commas. A number must be whole: "cpu 1" is not "cpu 12". */
function patternOf(filter: string): RegExp | undefined {
	const terms = filter
		.split(",")
		.map((term) => term.trim())
		.filter(Boolean)
		.map((term) => {
			const plain = term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
			return `${/^\d/.test(term) ? "(?:^|\\D)" : ""}${plain}${/\d$/.test(term) ? "(?!\\d)" : ""}`;
		});
	return terms.length ? new RegExp(terms.join("|"), "i") : undefined;
}

export class Arrangement {
	sort: keyof typeof SORTS = "usual";
	size: keyof typeof SIZES = "normal";
	byProcess = true;
	/** Keys, from the top. */
	pins = new Set<string>();
	/** By key: what the user has unfolded (true) or folded. */
	readonly folds = new Map<string, boolean>();
	/** Nanoseconds, of the CPUs and threads that have any. */
	workInView = new Map<RowData, number>();
	private filterText = "";
	private pattern?: RegExp;
	private readonly spared = new Set<Row>();
	private readonly searchTexts = new WeakMap<Row, string>();

	constructor(private readonly manifest: Manifest) {}

	get filter(): string {
		return this.filterText;
	}

	set filter(text: string) {
		this.filterText = text;
		this.pattern = patternOf(text);
		this.spared.clear();
	}

	/** Shows it until the filter changes, whether it passes or not. */
	spare(row: Row): void {
		this.spared.add(row);
	}

	isOpen(node: Node): boolean {
		return this.folds.get(node.key) ?? this.opensItself(node);
	}

	setOpen(node: Node, open: boolean): void {
		if (open === this.opensItself(node) && !this.pattern) this.folds.delete(node.key);
		else this.folds.set(node.key, open);
	}

	matches(row: Row): boolean {
		if (!this.pattern) return true;
		const text = this.searchTexts.get(row) ?? searchText(this.manifest, row);
		this.searchTexts.set(row, text);
		return this.pattern.test(text);
	}

	/** The children that are not pinned elsewhere and, unless `all`, pass the filter; in order. */
	shownRows(node: Node, all: boolean): Row[] {
		const rows = (node.children ?? []).filter(
			(row) => !this.pins.has(row.key) && (all || this.passes(row)),
		);
		const sortable = "title" in node ? !node.fixed : node.group;
		return sortable && this.sort !== "usual" ? this.sorted(rows) : rows;
	}

	/** A filter unfolds whatever it keeps only for the sake of the rows inside. */
	private opensItself(node: Node): boolean {
		if (this.pattern && ("title" in node || !this.matches(node))) return true;
		return node.open ?? false;
	}

	private passes(row: Row): boolean {
		return (
			this.matches(row) ||
			this.spared.has(row) ||
			!!row.children?.some((child) => this.passes(child))
		);
	}

	private workOf(row: Row): number {
		if (this.sort === "busy") return row.data.busyNs;
		if (!row.group) return this.workInView.get(row.data) ?? 0;
		return (row.children ?? []).reduce((sum, child) => sum + this.workOf(child), 0);
	}

	/** A GPU's streams stay above the calls that feed them. Rows that tie keep their usual order. */
	private sorted(rows: Row[]): Row[] {
		const keyOf = (row: Row): string | number => {
			if (this.sort === "name") return rowTitle(this.manifest, row).name;
			return this.sort === "id" ? idOf(row) : -this.workOf(row);
		};
		const compare = (a: string | number, b: string | number): number =>
			typeof a === "string" ? collator.compare(a, b as string) : a - (b as number);
		return rows
			.map((row) => ({ row, key: keyOf(row), calls: Number(!!row.caller) }))
			.sort((a, b) => a.calls - b.calls || compare(a.key, b.key))
			.map(({ row }) => row);
	}
}
