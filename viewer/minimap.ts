// SPDX-License-Identifier: BSD-3-Clause
// The whole trace in a strip, with a window on the part that the timeline shows.
import type { App } from "./app";
import { byId } from "./dom";
import { roughTime } from "./format";
import { listenToWheel } from "./input";
import { OVERVIEW_STEPS, type Overview } from "./overview";
import { css, LOOKS, THEME, TRIGGER_COLOR } from "./palette";
import { accent } from "./theme";
import type { Stretch } from "./view";

const HEIGHT = 30;
const TOP_MARGIN = 3;
/** However far it is zoomed in, the window can be seen and held. */
const LEAST_WINDOW_PIXELS = 3;
const GRIP_PIXELS = 5;
const VEIL_OPACITY = 0.6;

class Minimap {
	private readonly canvas = byId<HTMLCanvasElement>("minimap");
	private readonly context = this.canvas.getContext("2d", {
		willReadFrequently: true,
	}) as CanvasRenderingContext2D;
	private chart?: ImageData;
	/** Makes the view follow the pointer, while that is held. */
	private drag?: (x: number) => void;

	constructor(
		private readonly app: App,
		private readonly overview: Overview,
	) {
		const { canvas } = this;
		const xOf = (event: MouseEvent): number => event.clientX - canvas.getBoundingClientRect().left;
		canvas.addEventListener("pointerdown", (event) => {
			if (event.button !== 0) return;
			canvas.setPointerCapture(event.pointerId);
			this.press(xOf(event));
		});
		canvas.addEventListener("pointermove", (event) => {
			if (!this.drag) canvas.className = this.isOnWindow(xOf(event)) ? "on-window" : "";
			this.drag?.(xOf(event));
			if (this.drag) app.redraw();
		});
		canvas.addEventListener("lostpointercapture", () => {
			this.drag = undefined;
		});
		listenToWheel(app, canvas, () => app.scene.view.width / 2);
		app.on("theme", () => {
			this.chart = undefined;
		});
	}

	draw(): void {
		const { canvas, context, app } = this;
		const { view, manifest } = app.scene;
		if (this.chart?.width !== app.timeline.canvas.width) this.drawChart();
		context.putImageData(this.chart as ImageData, 0, 0);

		const [left, right] = this.edgesOf(view);
		context.globalAlpha = VEIL_OPACITY;
		context.fillStyle = css(THEME.paper);
		context.fillRect(0, 0, left, HEIGHT);
		context.fillRect(right, 0, view.width - right, HEIGHT);
		context.globalAlpha = 1;
		this.flag(manifest.trigger, css(TRIGGER_COLOR));
		for (const stretch of [app.measured, app.selected]) this.flag(stretch, css(THEME.ink));
		context.strokeStyle = accent();
		context.lineWidth = 2;
		context.strokeRect(left + 1, 1, right - left - 2, HEIGHT - 2);
		canvas.dataset.window = `${left} ${right}`;
	}

	private timeAt(x: number): number {
		const { view } = this.app.scene;
		return (Math.max(0, Math.min(x, view.width)) / view.width) * view.durationNs;
	}

	private edgesOf({ startNs, endNs }: Stretch): [number, number] {
		const { width, durationNs } = this.app.scene.view;
		const xOf = (ns: number): number =>
			Math.round(width * Math.max(0, Math.min(ns / (durationNs || 1), 1)));
		const left = Math.min(xOf(startNs), width - LEAST_WINDOW_PIXELS);
		return [left, Math.max(xOf(endNs), left + LEAST_WINDOW_PIXELS)];
	}

	/** A window on the whole trace has nowhere to move, so a drag there picks a part. */
	private isOnWindow(x: number): boolean {
		const { view } = this.app.scene;
		const [left, right] = this.edgesOf(view);
		return view.lengthNs < view.durationNs && x >= left - GRIP_PIXELS && x <= right + GRIP_PIXELS;
	}

	private press(x: number): void {
		const { view } = this.app.scene;
		const [pressedNs, { startNs, lengthNs }] = [this.timeAt(x), view];
		if (this.isOnWindow(x)) {
			this.drag = (to) => view.show(startNs + this.timeAt(to) - pressedNs, lengthNs);
			return;
		}
		this.drag = (to) => {
			const ns = this.timeAt(to);
			if (Math.abs(to - x) < GRIP_PIXELS) view.show(pressedNs - lengthNs / 2, lengthNs);
			else view.show(Math.min(ns, pressedNs), Math.abs(ns - pressedNs));
		};
		this.drag(x);
		this.app.redraw();
	}

	private flag(stretch: Stretch | undefined, color: string): void {
		if (!stretch) return;
		const [left, right] = this.edgesOf(stretch);
		this.context.fillStyle = color;
		this.context.fillRect(left, 2, right - left, 4);
	}

	/** The CPUs' work, and the GPU's below it, each scaled to its peak. */
	private drawChart(): void {
		const { canvas, context } = this;
		const { width } = this.app.scene.view;
		canvas.width = this.app.timeline.canvas.width;
		const ratio = canvas.width / width;
		canvas.height = Math.round(HEIGHT * ratio);
		canvas.style.width = `${width}px`;

		const charts = [
			{ work: this.overview.cpus, color: LOOKS.user.color },
			{ work: this.overview.streams, color: LOOKS.gpuKernel.color },
		].filter(({ work }) => work.some(Boolean));
		context.fillStyle = css(LOOKS.idle.color);
		context.fillRect(0, 0, canvas.width, canvas.height);
		for (const [i, { work, color }] of charts.entries()) {
			const bottom = Math.round((canvas.height * (i + 1)) / charts.length);
			const scale = (canvas.height / charts.length - TOP_MARGIN * ratio) / Math.max(...work);
			context.fillStyle = css(color);
			for (let x = 0; x < canvas.width; x++) {
				const stepAt = (edge: number): number => (edge * OVERVIEW_STEPS) / canvas.width;
				const most = Math.max(...work.subarray(Math.floor(stepAt(x)), Math.ceil(stepAt(x + 1))));
				const height = Math.ceil(most * scale - 1e-6);
				context.fillRect(x, bottom - height, 1, height);
			}
		}
		this.chart = context.getImageData(0, 0, canvas.width, canvas.height);
		context.scale(ratio, ratio);
	}
}

export function installMinimap(app: App, overview: Overview): void {
	const minimap = new Minimap(app, overview);
	byId("whole").textContent = `All ${roughTime(app.scene.view.durationNs)}`;
	app.timeline.onFrame(() => minimap.draw());
}
