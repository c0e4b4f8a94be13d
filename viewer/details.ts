// SPDX-License-Identifier: BSD-3-Clause
// The Details tab: all that is known of the selected span, and jumps to those it has to do with.
import type { App } from "./app";
import { button, type Fact, factElements, make, swatch } from "./dom";
import { printable } from "./format";
import { describeAt, type Hover } from "./hover";
import type { Row } from "./layout";
import { type Jump, type Leads, leadsOf } from "./leads";
import type { Manifest } from "./manifest";
import { spanAt } from "./query";
import { isGap } from "./span-names";
import { framesOf, type StackFrame } from "./stacks";
import "./details.css";

const NS_PER_MS = 1_000_000;
const HINT =
	"Click a span to see its details. Then J and K step along its row, and G goes to its waker.";

function wallClock({ wallMs, wallNs }: Manifest, timeNs: number): string {
	if (wallMs === undefined) return "unknown";
	const ns = (wallNs ?? 0) + Math.round(timeNs);
	const moreMs = Math.floor(ns / NS_PER_MS);
	const date = new Date(wallMs + moreMs).toISOString().slice(0, -1).replace("T", " ");
	return `${date}${String(ns - moreMs * NS_PER_MS).padStart(6, "0")} UTC`;
}

function stackElement(title: string, frames: StackFrame[]): HTMLElement {
	const lines = frames.map(({ name, file, kernel }) => {
		const place = kernel ? "kernel" : (file?.slice(file.lastIndexOf("/") + 1) ?? "");
		const line = make(
			"li",
			"",
			make("span", "function", printable(name)),
			make("span", "aside", printable(place)),
		);
		return Object.assign(line, { title: printable(file ?? "") });
	});
	return make("div", "stack", make("h3", "", title), make("ol", "", ...lines));
}

interface Account {
	hover: Hover;
	leads: Leads;
	frames: StackFrame[];
}

class Details {
	private readonly body: HTMLElement;
	private asked = 0;

	constructor(private readonly app: App) {
		const { panel, commands, fail } = app;
		const update = (): void => {
			if (panel.shown === "details") this.update().catch(fail);
		};
		this.body = panel.add("details", update);
		app.on("select", update);
		app.on("theme", update);
		const add = (key: string, title: string, run: () => Promise<void>): void =>
			commands.add({ keys: [key], title, run: () => void run().catch(fail) });
		add("j", "Select the span before the selected one", () => this.step(-1));
		add("k", "Select the span after the selected one", () => this.step(1));
		add("g", "Go to the selected span's waker or launch", () => this.follow());
	}

	private account(): Promise<Account | undefined> {
		const { scene, selected } = this.app;
		return this.app.exactly(() => {
			const row = selected?.row;
			const hover = selected?.hover ?? (row && describeAt(scene, row, selected.startNs));
			if (!hover) return undefined;
			const leads = row ? leadsOf(scene, row, hover) : { facts: [], jumps: [] };
			return { hover, leads, frames: framesOf(scene.store, leads.stack?.id ?? 0) };
		});
	}

	private async update(): Promise<void> {
		const asked = ++this.asked;
		this.body.ariaBusy = "true";
		const account = await this.account();
		if (asked !== this.asked) return;
		this.body.replaceChildren(...(account ? this.elements(account) : [make("p", "hint", HINT)]));
		this.body.ariaBusy = "false";
	}

	private elements({ hover, leads, frames }: Account): HTMLElement[] {
		const { scene, selected, fail } = this.app;
		const startNs = hover.place?.startNs ?? selected?.startNs ?? 0;
		const facts: Fact[] = [
			...hover.facts,
			["Wall clock", wallClock(scene.manifest, startNs)],
			...leads.facts,
		];
		const buttons = leads.jumps.map((jump) => button(jump.title, () => this.go(jump).catch(fail)));
		const summary = make(
			"div",
			"summary",
			make(
				"div",
				"heading",
				make("h2", "", hover.look ? swatch(hover.look) : "", hover.title),
				...buttons,
			),
			make("dl", "facts", ...factElements(facts)),
			hover.remark ? make("p", "hint", hover.remark) : "",
			hover.fullName ? make("p", "function", hover.fullName) : "",
		);
		return leads.stack && frames.length
			? [summary, stackElement(leads.stack.title, frames)]
			: [summary];
	}

	private async selectAt(row: Row, timeNs: number): Promise<void> {
		const { app } = this;
		const span = await app.exactly(() => spanAt(app.scene.store, row.data, timeNs));
		if (!span) return;
		app.select({ row, startNs: span.startNs, endNs: span.endNs });
		app.reveal({ row, startNs: timeNs, endNs: timeNs }, false);
	}

	private go({ row, timeNs }: Jump): Promise<void> {
		return this.selectAt(
			row,
			Math.max(0, Math.min(timeNs, this.app.scene.manifest.durationNs - 1)),
		);
	}

	/** A lane's gaps are stepped over. */
	private async step(direction: -1 | 1): Promise<void> {
		const { scene, selected } = this.app;
		const row = selected?.row;
		if (!row) return;
		const timeNs = direction > 0 ? selected.endNs : selected.startNs - 1;
		const next = await this.app.exactly(() => spanAt(scene.store, row.data, timeNs));
		if (!next) return;
		const beyondNs = direction > 0 ? next.endNs : next.startNs - 1;
		await this.selectAt(row, isGap(next.label) ? beyondNs : timeNs);
	}

	private async follow(): Promise<void> {
		const jump = (await this.account())?.leads.jumps[0];
		if (jump) await this.go(jump);
	}
}

export function installDetails(app: App): void {
	new Details(app);
}
