// SPDX-License-Identifier: BSD-3-Clause
// The Selection tab: where the time of the measured stretch went.
import type { App, Measured } from "./app";
import { button, make, swatch } from "./dom";
import { count, exactTime, percent, threadTitle } from "./format";
import { gaugeOf } from "./gauge";
import type { Row } from "./layout";
import type { Thread } from "./manifest";
import { THEME } from "./palette";
import { spanAt } from "./query";
import { rowName } from "./row-titles";
import { type Cells, table, tableLine } from "./table";
import { type NamedSum, Tally } from "./tally";
import "./breakdown.css";

const LINES_AT_ONCE = 50;
const HINT =
	"Drag along the time axis, or over some rows with Shift, to measure and see where the time went. " +
	"A click on a row's name breaks down that row.";

/** A thread's time is also a CPU's, so each sort of row is added up apart. */
const SORTS: [plural: string, has: (row: Row) => unknown][] = [
	["CPUs", (row) => row.cpu !== undefined],
	["threads", (row) => row.thread],
	["GPU streams", (row) => row.stream],
	["threads' CUDA calls", (row) => row.caller],
	["rows of intervals", (row) => row.track],
];

/** Shows some lines at first, and more on request. */
function longTable<T>(
	name: string,
	headings: Cells,
	items: T[],
	cellsOf: (item: T) => Cells,
): HTMLElement {
	const element = table(headings, []);
	const [body] = element.tBodies;
	const showMore = (): void => {
		const shown = body.childElementCount;
		body.append(
			...items.slice(shown, shown + LINES_AT_ONCE).map((item) => tableLine(cellsOf(item))),
		);
		more.textContent = `${count(items.length - body.childElementCount)} more`;
		more.hidden = items.length === body.childElementCount;
	};
	const more = button("", showMore);
	showMore();
	return make("div", name, element, more);
}

function named(mark: HTMLElement, name: string): HTMLElement {
	const element = make("span", "named", mark, make("span", "name", name));
	element.title = name;
	return element;
}

class Breakdown {
	private readonly body: HTMLElement;
	private tally?: Tally;

	constructor(private readonly app: App) {
		this.body = app.panel.add("selection", () => this.refresh());
		for (const change of ["measure", "theme"] as const) {
			app.on(change, () => {
				if (this.tally) this.tally.cancelled = true;
				this.tally = undefined;
				if (app.panel.shown === "selection") this.refresh();
			});
		}
	}

	private refresh(): void {
		const { measured, scene, fail } = this.app;
		if (this.tally) return;
		this.body.setAttribute("aria-busy", String(!!measured));
		this.body.replaceChildren(measured ? this.heading(measured) : make("p", "hint", HINT));
		if (!measured) return;
		this.tally = new Tally(scene.store.source, measured);
		this.fill(this.tally, measured).catch(fail);
	}

	private heading(measured: Measured): HTMLElement {
		const { app } = this;
		const { startNs, endNs } = measured;
		const zoom = (): void => {
			app.scene.view.frame(measured, 0);
			app.redraw();
		};
		return make(
			"div",
			"heading",
			make("h2", "", exactTime(endNs - startNs)),
			make("span", "hint", `from ${exactTime(startNs)} to ${exactTime(endNs)}`),
			button("Zoom to it", zoom),
			button("Clear", () => app.measure(undefined)),
		);
	}

	private async fill(tally: Tally, { rows: all }: Measured): Promise<void> {
		const { manifest } = this.app.scene;
		for (const [plural, has] of SORTS) {
			const rows = all.filter((row) => has(row) && !gaugeOf(manifest, row));
			if (!rows.length) continue;
			const times = await tally.byCategory(rows);
			if (tally.cancelled) return;
			const firsts = rows.filter(({ lane }) => !lane).length || 1;
			const title = firsts === 1 ? rowName(manifest, rows[0]) : `${count(firsts)} ${plural}`;
			const totalNs = times.reduce((sum, ns) => sum + ns, 0);
			const progress = make("p", "hint", "Reading the spans");
			const tables = make("div", "tables", this.kindTable(times, totalNs), progress);
			this.body.append(make("h3", "", title), tables);

			const { byName, byThread } = await tally.bySpan(rows, (share) => {
				progress.textContent = `Reading the spans: ${Math.floor(100 * share)}%`;
			});
			if (tally.cancelled) return;
			progress.replaceWith(
				this.nameTable(byName, totalNs),
				byThread.size ? this.threadTable(byThread, totalNs) : "",
			);
			if (!totalNs) tables.replaceChildren(make("p", "hint", "No span lies in this stretch."));
		}
		this.body.setAttribute("aria-busy", "false");
	}

	private kindTable(times: number[], totalNs: number): HTMLElement {
		const { looks } = this.app.scene;
		const kinds = times
			.map((ns, category) => ({ ns, look: looks[category] }))
			.filter(({ ns, look }) => ns && look.title)
			.sort((a, b) => b.ns - a.ns);
		return longTable("kinds", ["Kind", ["Time", "Share"]], kinds, ({ ns, look }) => [
			named(swatch(look), look.title),
			[exactTime(ns), percent(ns, totalNs)],
		]);
	}

	private nameTable(sums: NamedSum[], totalNs: number): HTMLElement {
		const { looks, workLooks } = this.app.scene;
		const titled = sums.filter(({ category }) => looks[category].title);
		return longTable("names", ["Name", ["Spans", "Time", "Share", "Longest"]], titled, (sum) => {
			const { name, category, longest } = sum;
			const look = longest.row.stream ? workLooks.of(category, sum.who) : looks[category];
			const jump = button(exactTime(longest.endNs - longest.startNs), () =>
				this.goTo(longest).catch(this.app.fail),
			);
			jump.className = "link";
			jump.title = "Go to this span";
			return [
				named(swatch(look), name || looks[category].title),
				[count(sum.count), exactTime(sum.ns), percent(sum.ns, totalNs), jump],
			];
		});
	}

	private threadTable(times: Map<number, number>, totalNs: number): HTMLElement {
		const { layout, manifest } = this.app.scene;
		const sorted = [...times].sort((a, b) => b[1] - a[1]);
		return longTable("threads", ["Thread", ["Time", "Share"]], sorted, ([who, ns]) => {
			const thread: Thread = manifest.threads[who - 1];
			const color = layout.threadColors.get(thread) ?? THEME.rule;
			const show = button(named(swatch({ color }), threadTitle(thread)), () =>
				this.app.timeline.scrollToRow(layout.threads[who - 1]),
			);
			show.className = "link";
			return [show, [exactTime(ns), percent(ns, totalNs)]];
		});
	}

	private async goTo({ row, startNs }: NamedSum["longest"]): Promise<void> {
		const { app } = this;
		const span = await app.exactly(() => spanAt(app.scene.store, row.data, startNs));
		if (!span) return;
		const place = { row, startNs: span.startNs, endNs: span.endNs };
		app.select(place);
		app.reveal(place);
	}
}

export function installBreakdown(app: App): void {
	new Breakdown(app);
}
