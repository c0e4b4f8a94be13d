// SPDX-License-Identifier: BSD-3-Clause
// The heat map's page: its cursor, its keys and pointer, and its side panel.
import "./job.css";
import { Address, numberIn } from "./address";
import { Commands } from "./commands";
import { button, byId, make } from "./dom";
import { capital, printable, roughTime, some } from "./format";
import type { Job, Place } from "./job";
import { COLORINGS, type Coloring } from "./job-levels";
import { ORDERS, Plot, type Spot } from "./job-plot";
import { castOf } from "./job-timeline";
import { describeSpot, showJob, showLegend } from "./job-words";
import { ZOOM_STEP } from "./navigation";
import { installThemeSwitch } from "./theme";
import { hideTooltip, showTooltipAt } from "./tooltip";

const MOST_LISTED = 12;
const DRAG_PIXELS = 4;
const WHEEL_PIXELS_PER_ZOOM = 240;

export class JobMap {
	private readonly canvas = byId<HTMLCanvasElement>("map");
	private readonly plot: Plot;
	private readonly address = new Address();
	private readonly commands = new Commands(() => this.address.changed());
	private cursor: Spot;
	private frame?: number;

	constructor(private readonly job: Job) {
		const { hangs, stragglers, opening } = job.manifest;
		const first = opening ?? hangs[0] ?? this.worstPlaceOf(stragglers[0] ?? 0);
		byId("message").hidden = true;
		byId("job").hidden = false;
		this.plot = new Plot(job, this.canvas);
		this.cursor = this.plot.spotOf(first);
		showJob(job, this.plot);
		this.listStragglers();
		this.addChoices();
		this.addKeys();
		this.takePointer();
		installThemeSwitch("job-theme", this.address, this.commands, () => this.recolor());
		showLegend(this.plot.levels);
		this.plot.resize();
		this.keepView();
		this.address.follow("");
		new ResizeObserver(() => {
			this.plot.resize();
			this.draw();
		}).observe(this.canvas);
		this.moveTo(this.cursor);
		this.draw();
		this.canvas.focus();
	}

	private worstPlaceOf(rank: number): Place {
		const { job } = this;
		const scoreOf = (step: number): number => {
			const cell = job.cellOf({ rank, step });
			const [cost, late] = [job.codes.cost[cell], job.codes.late[cell]];
			return (Number(job.standsOut(cell)) * 2 ** 16 + cost) * 2 ** 16 + late;
		};
		const steps = [...job.manifest.steps.keys()];
		return { rank, step: steps.reduce((a, b) => (scoreOf(b) > scoreOf(a) ? b : a)) };
	}

	private draw(): void {
		const { plot, canvas } = this;
		const { x, y, width, height } = plot.boxOf(this.cursor);
		const pools = [some(plot.down.pool, "rank"), some(plot.across.pool, "step")];
		plot.draw();
		const style = { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` };
		Object.assign(byId("map-cursor").style, style);
		byId("map-cursor").hidden = !plot.spotAt(x + width / 2, y + height / 2);
		byId("pooling").textContent =
			plot.down.pool * plot.across.pool > 1 ? `A block is the worst of ${pools.join(" by ")}` : "";
		canvas.ariaBusy = "false";
		this.frame = undefined;
	}

	private redraw(): void {
		this.canvas.ariaBusy = "true";
		if (this.frame === undefined) this.frame = requestAnimationFrame(() => this.draw());
		this.address.changed();
	}

	private recolor(): void {
		showLegend(this.plot.levels);
		this.showCell();
		this.redraw();
	}

	private moveTo({ line, step }: Spot): void {
		const { down, across } = this.plot;
		this.cursor = {
			line: Math.max(0, Math.min(line, down.count - 1)),
			step: Math.max(0, Math.min(step, across.count - 1)),
		};
		down.bringIn(this.cursor.line);
		across.bringIn(this.cursor.step);
		this.showCell();
		this.redraw();
	}

	/** The late rank stands in for one that no file has. */
	private target({ line, step }: Spot): Place {
		const { ranks, steps } = this.job.manifest;
		const near = Math.min(line, ranks.length - 1);
		return this.plot.placeOf({ line, step }) ?? { rank: steps[step].worst ?? near, step };
	}

	/** The address that Back returns to has the map as it is now. */
	private open(spot: Spot): void {
		const place = this.target(spot);
		this.moveTo(spot);
		if (!castOf(this.job, place)) return;
		const map = this.address.text();
		const theme = new URLSearchParams(map).get("theme");
		history.replaceState(null, "", `#${map}`);
		this.address.stop();
		location.hash = `open=${this.job.placeText(place)}${theme ? `&theme=${theme}` : ""}`;
	}

	private nearestWithTimeline({ rank, step }: Place): Place | undefined {
		const { job } = this;
		const steps = [...(this.plot.stepsWithTimeline ?? [step])];
		const { file } = job.manifest.excerpts[0] ?? {};
		const other = job.manifest.ranks.findIndex((each) => each.file === file);
		return steps
			.sort((a, b) => Math.abs(a - step) - Math.abs(b - step))
			.flatMap((near) =>
				[rank, job.manifest.steps[near].worst ?? other].map((each) => ({ rank: each, step: near })),
			)
			.find((place) => place.rank >= 0 && castOf(job, place));
	}

	private opener(text: string, place: Place): HTMLElement {
		return button(text, () => this.open(this.plot.spotOf(place)));
	}

	private showCell(): void {
		const { job, plot, cursor } = this;
		const place = this.target(cursor);
		const cast = castOf(job, place);
		const parts = describeSpot(job, plot, cursor);
		if (cast) parts.push(button("Open the timeline", () => this.open(cursor)));
		if (!cast || cast.absent.length) {
			const words = printable(job.command(place)).split(" ");
			const lack = cast
				? `the host of ${job.rankTitle(cast.absent[0])}`
				: "a timeline of this cell";
			parts.push(
				make("p", "", `This page lacks ${lack}. To make one that has it:`),
				make("code", "", ...words.flatMap((word, i) => [i ? " " : "", make("span", "", word)])),
			);
		}
		const near = cast ? undefined : this.nearestWithTimeline(place);
		if (near) parts.push(this.opener(`Open the nearest: ${job.stepTitle(near.step)}`, near));
		byId("cell").replaceChildren(...parts);
	}

	private listStragglers(): void {
		const { job } = this;
		const { stragglers, ranks, hangs } = job.manifest;
		const hung = hangs.slice(0, MOST_LISTED).map((place) => {
			const title = make("strong", "", capital(job.rankTitle(place.rank)));
			return make(
				"li",
				"",
				title,
				make("p", "", "Never arrived."),
				this.opener("See the hang", place),
			);
		});
		const slow = stragglers.filter(
			(rank) => ranks[rank].lateSteps !== 1 || !hangs.some((hang) => hang.rank === rank),
		);
		const late = slow.slice(0, MOST_LISTED).map((rank) => {
			const { costNs, lateSteps = 0, cause } = ranks[rank];
			const cost = costNs === null ? "an unknown time" : roughTime(costNs);
			const why = cause ? ` Cause: ${printable(cause)}.` : "";
			const worst = this.worstPlaceOf(rank);
			return make(
				"li",
				"",
				make("strong", "", capital(job.rankTitle(rank))),
				make("p", "", `Cost ${cost}; late in ${some(lateSteps, "step")}.${why}`),
				this.opener(`See its worst: ${job.stepTitle(worst.step)}`, worst),
			);
		});
		const more = slow.length - late.length;
		const rest = more ? [make("li", "", `"kutrace stragglers" lists ${some(more, "other")}.`)] : [];
		const items = [...hung, ...late, ...rest];
		byId("stragglers").append(...(items.length ? items : [make("li", "", "None.")]));
	}

	private addChoice(id: string, choices: Record<string, string>, choose: (key: string) => void) {
		const select = byId<HTMLSelectElement>(id);
		const [usual] = Object.keys(choices);
		select.append(...Object.entries(choices).map(([key, text]) => new Option(text, key)));
		select.addEventListener("change", () => choose(select.value));
		this.address.keep(id, {
			get: () => (select.value === usual ? undefined : select.value),
			set: (key = usual) => {
				select.value = Object.keys(choices).includes(key) ? key : usual;
				choose(select.value);
			},
		});
	}

	private addChoices(): void {
		const { plot, job } = this;
		this.addChoice("color", COLORINGS, (key) => {
			plot.color(key as Coloring);
			this.recolor();
		});
		this.addChoice("order", ORDERS, (key) => {
			const { number } = plot.lines[this.cursor.line];
			plot.order(key as keyof typeof ORDERS);
			this.moveTo({ ...this.cursor, line: plot.lines.findIndex((line) => line.number === number) });
		});
		const input = byId<HTMLInputElement>("go-to");
		input.addEventListener("input", () => input.setCustomValidity(""));
		input.addEventListener("keydown", (event) => {
			if (event.key !== "Enter") return;
			const [rank, step = job.manifest.steps[this.cursor.step].number] =
				input.value.match(/\d+/g) ?? [];
			const place = job.placeIn(`${rank},${step}`);
			input.setCustomValidity(place ? "" : "This page has no such rank and step.");
			if (!input.reportValidity() || !place) return;
			this.moveTo(plot.spotOf(place));
			this.zoom(Infinity, this.cursor);
			this.canvas.focus();
			event.stopPropagation();
		});
	}

	private zoom(factor: number, { line, step }: Spot): void {
		this.plot.down.zoom(factor, line + 0.5);
		this.plot.across.zoom(factor, step + 0.5);
		this.redraw();
	}

	/** In order of step. */
	private moveToLate(direction: 1 | -1): void {
		const { down, across } = this.plot;
		const cells = down.count * across.count;
		for (let i = 1, from = this.cursor.step * down.count + this.cursor.line; i <= cells; i++) {
			const at = (from + direction * i + cells) % cells;
			const spot = { line: at % down.count, step: Math.floor(at / down.count) };
			const place = this.plot.placeOf(spot);
			if (place && (this.job.standsOut(this.job.cellOf(place)) || this.job.hasHung(place))) {
				this.moveTo(spot);
				return;
			}
		}
	}

	private addKeys(): void {
		const { down, across } = this.plot;
		const move = (lines: () => number, steps: () => number) => () =>
			this.moveTo({ line: this.cursor.line + lines(), step: this.cursor.step + steps() });
		const still = (): number => 0;
		const add = (keys: string[], run: () => void, button?: string): void =>
			this.commands.add({ keys, title: "", run, button });
		add(
			["ArrowUp"],
			move(() => -down.pool, still),
		);
		add(
			["ArrowDown"],
			move(() => down.pool, still),
		);
		add(
			["ArrowLeft"],
			move(still, () => -across.pool),
		);
		add(
			["ArrowRight"],
			move(still, () => across.pool),
		);
		add(
			["PageUp"],
			move(() => -Math.ceil(down.length), still),
		);
		add(
			["PageDown"],
			move(() => Math.ceil(down.length), still),
		);
		add(
			["Home"],
			move(still, () => -across.count),
		);
		add(
			["End"],
			move(still, () => across.count),
		);
		add(["n"], () => this.moveToLate(1), "next-late");
		add(["N"], () => this.moveToLate(-1));
		add(["w", "+", "="], () => this.zoom(ZOOM_STEP, this.cursor), "map-in");
		add(["s", "-"], () => this.zoom(1 / ZOOM_STEP, this.cursor), "map-out");
		add(["0"], () => this.zoom(0, this.cursor), "map-all");
		this.canvas.addEventListener("keydown", ({ key }) => key === "Enter" && this.open(this.cursor));
	}

	private takePointer(): void {
		const { canvas, plot } = this;
		const spotOf = (event: MouseEvent): Spot | undefined =>
			plot.spotAt(event.offsetX, event.offsetY);
		let drag: { x: number; y: number; moved: boolean } | undefined;
		canvas.addEventListener("pointerdown", (event) => {
			if (event.button) return;
			drag = { x: event.clientX, y: event.clientY, moved: false };
			canvas.setPointerCapture(event.pointerId);
		});
		canvas.addEventListener("pointermove", (event) => {
			const { clientX: x, clientY: y } = event;
			const spot = drag ? undefined : spotOf(event);
			canvas.style.cursor = spot ? "pointer" : "";
			if (spot) showTooltipAt(x, y, this.tooltipOf(spot));
			else hideTooltip();
			if (!drag || (!drag.moved && Math.hypot(x - drag.x, y - drag.y) < DRAG_PIXELS)) return;
			plot.across.pan(drag.x - x);
			plot.down.pan(drag.y - y);
			drag = { x, y, moved: true };
			this.redraw();
		});
		canvas.addEventListener("pointerup", (event) => {
			const spot = drag && !drag.moved && spotOf(event);
			drag = undefined;
			hideTooltip();
			if (spot) this.open(spot);
		});
		canvas.addEventListener("pointerleave", hideTooltip);
		canvas.addEventListener("wheel", (event) => {
			const spot = spotOf(event);
			event.preventDefault();
			hideTooltip();
			plot.across.pan(event.shiftKey ? 0 : event.deltaX);
			plot.down.pan(event.shiftKey ? event.deltaX + event.deltaY : 0);
			if (spot && !event.shiftKey)
				this.zoom(ZOOM_STEP ** (-event.deltaY / WHEEL_PIXELS_PER_ZOOM), spot);
			this.redraw();
		});
	}

	private tooltipOf(spot: Spot): HTMLElement[] {
		const opens = castOf(this.job, this.target(spot));
		const hint = opens
			? "Click for the timeline."
			: "Click for the command that makes its timeline.";
		return [...describeSpot(this.job, this.plot, spot), make("p", "", hint)];
	}

	private keepView(): void {
		const { plot, job } = this;
		for (const [name, axis] of Object.entries({ ranks: plot.down, steps: plot.across })) {
			this.address.keep(name, {
				get: () => (axis.isWhole ? "" : `${axis.start.toFixed(1)},${axis.length.toFixed(1)}`),
				set: (text) => {
					const [start = 0, length = axis.count] = (text ?? "").split(",").map(numberIn);
					axis.show(start, length);
					this.redraw();
				},
			});
		}
		this.address.keep("at", {
			get: () => job.placeText(this.target(this.cursor)),
			set: (text) => {
				const place = job.placeIn(text);
				if (place) this.moveTo(plot.spotOf(place));
			},
		});
	}
}
