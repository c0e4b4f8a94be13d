// SPDX-License-Identifier: BSD-3-Clause
// The Details tab: all that is known of the selected span, and jumps to those it has to do with.
import type { App } from "./app";
import { button, type Fact, factElements, make, swatch } from "./dom";
import { printable } from "./format";
import { describeAt, type Hover } from "./hover";
import { type Jump, type Leads, leadsOf } from "./leads";
import type { Manifest } from "./manifest";
import { spanAt } from "./query";
import { pinRequestButton } from "./requests";
import { framesOf, type StackFrame } from "./stacks";
import "./details.css";

const NS_PER_MS = 1_000_000;
const HINT =
	"Click a span to see its details. Then comma and full stop step along its row, and G goes to its waker.";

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
		commands.add({
			keys: ["g"],
			title: "Go to the selected span's waker or launch",
			run: () => this.follow().catch(fail),
		});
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
		const { scene, fail } = this.app;
		const startNs = hover.timeNs ?? hover.place?.startNs ?? 0;
		const clock: Fact = ["Wall clock", wallClock(scene.manifest, startNs)];
		// Where the leads know better than the tooltip, they take its place.
		const facts = [...new Map([...hover.facts, clock, ...leads.facts])];
		const buttons = leads.jumps.map((jump) => button(jump.title, () => this.go(jump).catch(fail)));
		const { request } = leads;
		const summary = make(
			"div",
			"summary",
			make(
				"div",
				"heading",
				make("h2", "", hover.look ? swatch(hover.look) : "", hover.title),
				...buttons,
				request ? pinRequestButton(this.app, request.id, request) : "",
			),
			make("dl", "facts", ...factElements(facts)),
			hover.remark ? make("p", "hint", hover.remark) : "",
			hover.fullName ? make("p", "function", hover.fullName) : "",
		);
		return leads.stack && frames.length
			? [summary, stackElement(leads.stack.title, frames)]
			: [summary];
	}

	private async go({ row, timeNs }: Jump): Promise<void> {
		const { app } = this;
		const atNs = Math.max(0, Math.min(timeNs, app.scene.manifest.durationNs - 1));
		const span = await app.exactly(() => spanAt(app.scene.store, row.data, atNs));
		if (!span) return;
		app.select({ row, startNs: span.startNs, endNs: span.endNs });
		app.reveal({ row, startNs: atNs, endNs: atNs }, false);
	}

	private async follow(): Promise<void> {
		const jump = (await this.account())?.leads.jumps[0];
		if (jump) await this.go(jump);
	}
}

export function installDetails(app: App): void {
	new Details(app);
}
