// SPDX-License-Identifier: BSD-3-Clause
// The Flame graph tab, of the selection or else of the view. Its root is at the top.
import type { App } from "./app";
import { button, make } from "./dom";
import { buildFlame, type Flame, type FlameKind } from "./flame-tree";
import { count, percent, roughTime } from "./format";
import { css, inkOn, LOOKS, THEME } from "./palette";
import "./flame.css";

const LEVEL_HEIGHT = 18;
/** Narrower frames are left out until their parent is clicked. */
const LEAST_SHARE = 0.001;
const NAMED_SHARE = 0.015;
/** How long the view must rest before the graph follows it. */
const REST_MS = 250;

const KINDS: Record<FlameKind, { title: string; meaning: string; empty: string }> = {
	onCpu: {
		title: "On CPU",
		meaning: "Exact time at work, by process, thread and span",
		empty: "Nothing ran here.",
	},
	samples: {
		title: "On CPU, by function",
		meaning: "An estimate from the samples at each tick",
		empty: "No thread was sampled here. Choose a longer stretch.",
	},
	offCpu: {
		title: "Off CPU",
		meaning: "Exact time waiting, by process, thread and reason",
		empty: "No wait starts or ends here. Select a thread to see one that lasts throughout.",
	},
};

class FlameTab {
	private readonly body: HTMLElement;
	private readonly graph = make("div", "graph");
	private readonly caption = make("span", "hint");
	private readonly buttons = new Map<FlameKind, HTMLElement>();
	private kind: FlameKind;
	private work?: AbortController;
	private timer?: number;
	/** From the root to the frame that fills the width. */
	private path: Flame[] = [];

	constructor(private readonly app: App) {
		const { lists, stacks, cpus } = app.scene.manifest;
		const hasSamples = lists.samples.length > 0;
		this.kind = hasSamples && stacks.recorded ? "samples" : "onCpu";
		this.body = app.panel.add("flame", () => this.update());
		for (const kind of Object.keys(KINDS) as FlameKind[]) {
			if (!cpus.length || (kind === "samples" && !hasSamples)) continue;
			const element = button(KINDS[kind].title, () => {
				this.kind = kind;
				this.update();
			});
			this.buttons.set(kind, Object.assign(element, { title: KINDS[kind].meaning }));
		}
		this.body.append(make("div", "heading", ...this.buttons.values(), this.caption), this.graph);
		app.on("measure", () => this.update(REST_MS));
		app.on("view", () => app.measured || this.update(REST_MS));
		app.on("theme", () => this.draw());
	}

	private update(delayMs = 0): void {
		this.work?.abort();
		clearTimeout(this.timer);
		if (this.app.panel.shown !== "flame") return;
		const work = new AbortController();
		this.work = work;
		this.body.ariaBusy = "true";
		for (const [kind, element] of this.buttons) element.ariaPressed = String(kind === this.kind);
		this.timer = setTimeout(() => this.build(work.signal).catch(this.app.fail), delayMs);
	}

	private async build(signal: AbortSignal): Promise<void> {
		const { measured, scene } = this.app;
		const { store, manifest } = scene;
		const [startNs, endNs] = [(measured ?? scene.view).startNs, (measured ?? scene.view).endNs].map(
			Math.round,
		);
		// A thread that waits is on no CPU, so the rows of CPUs do not narrow that graph.
		const narrowing = (measured?.rows ?? []).filter(
			({ thread, cpu }) => thread || (cpu !== undefined && this.kind !== "offCpu"),
		);
		const rows = new Set(narrowing.map(({ data }) => data));
		const scope = `${measured ? "the selected" : "the"} ${roughTime(endNs - startNs)}${measured ? "" : " in view"}`;
		const where = `${scope}, on ${rows.size ? `${count(rows.size)} selected ${rows.size > 1 ? "rows" : "row"}` : "all rows"}`;

		this.caption.textContent = `Adding up ${where}…`;
		const root = await buildFlame(store, this.kind, { startNs, endNs, rows, signal });
		if (signal.aborted) return;
		const lacksStacks = this.kind !== "onCpu" && !manifest.stacks.recorded;
		const dormant =
			this.kind === "offCpu" ? " Threads blocked throughout count only if selected." : "";
		const advice = `${dormant}${lacksStacks ? " For whole stacks, record with --stacks." : ""}`;
		this.caption.textContent = `Of ${where}. Width is time; click a frame to widen it.${advice}`;
		if (!root.ns) {
			const why = manifest.cpus.length ? KINDS[this.kind].empty : "This trace has no CPU events.";
			this.caption.textContent = why;
		}
		this.path = root.ns ? [root] : [];
		this.draw();
		this.body.ariaBusy = "false";
	}

	private frame(path: Flame[], left: number, width: number): HTMLElement {
		const { name, ns, look } = path[path.length - 1];
		const color = look ? LOOKS[look].color : THEME.rule;
		const text = `${name}: ${roughTime(ns)} (${percent(ns, path[0].ns)})`;
		const element = button(width < NAMED_SHARE ? "" : text, () => {
			this.path = path;
			this.draw();
		});
		element.title = text;
		Object.assign(element.style, {
			top: `${(path.length - 1) * LEVEL_HEIGHT}px`,
			left: `${100 * left}%`,
			width: `${100 * width}%`,
			color: css(inkOn(color)),
			backgroundColor: css(color),
		});
		return element;
	}

	private draw(): void {
		const path = this.path;
		const frames = path.map((_, depth) => this.frame(path.slice(0, depth + 1), 0, 1));
		let depth = path.length;
		const addChildren = (parents: Flame[], from: number): void => {
			let left = from;
			for (const child of [...parents[parents.length - 1].children.values()].sort(
				(a, b) => b.ns - a.ns,
			)) {
				const width = child.ns / path[path.length - 1].ns;
				if (width < LEAST_SHARE) break;
				frames.push(this.frame([...parents, child], left, width));
				depth = Math.max(depth, parents.length + 1);
				addChildren([...parents, child], left);
				left += width;
			}
		};
		if (path.length) addChildren(path, 0);
		this.graph.style.height = `${depth * LEVEL_HEIGHT}px`;
		this.graph.replaceChildren();
		for (const frame of frames) this.graph.append(frame);
	}
}

export function installFlame(app: App): void {
	new FlameTab(app);
}
