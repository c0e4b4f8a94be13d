// SPDX-License-Identifier: BSD-3-Clause
// The Findings tab: the slowest intervals with their causes, and the rare long spans.
import type { App } from "./app";
import { drawPath, stepsOf } from "./critical-path";
import { button, make, swatch } from "./dom";
import {
	count,
	cpuNumber,
	findingTitle,
	percent,
	printable,
	roughTime,
	threadTitle,
} from "./format";
import { describeStall } from "./hover";
import type { Row } from "./layout";
import type { Finding, Manifest, Stall } from "./manifest";
import { notableInterval } from "./notable";
import { pinRequestButton } from "./requests";
import { labelText } from "./span-names";
import { table, tableLine } from "./table";
import { lengthOf } from "./view";
import "./findings.css";

const MOST_STALLS = 20;
const MOST_CAUSES = 12;
const MOST_FEATURED = 12;
const NO_INTERVALS =
	'This trace has no intervals to explain. Mark one with "kutrace mark NAME" and then ' +
	'"kutrace mark /NAME", or with the intervals and requests of kutrace.h.';
const GPU_ALONE =
	'Findings need kernel events, which this trace lacks. "kutrace gpu" says why its GPUs sat idle.';

function stallsOf({ stalls }: Manifest): Stall[] {
	return [...stalls].sort((a, b) => lengthOf(b) - lengthOf(a)).slice(0, MOST_STALLS);
}

function placeOf(manifest: Manifest, { cpu, thread }: Stall): string {
	const parts = [
		thread !== undefined && threadTitle(manifest.threads[thread]),
		cpu !== undefined && `CPU ${cpuNumber(manifest, cpu)}`,
	];
	return parts.filter(Boolean).join(" on ");
}

/** The whole line takes a click, and its button lets a keyboard reach it. */
function line(
	name: (Node | string)[],
	numbers: string[],
	text: string,
	run: () => void,
): HTMLElement {
	const element = tableLine([button(make("span", "", ...name), () => {}), numbers, text]);
	element.addEventListener("click", run);
	return element;
}

class Findings {
	private readonly lists = make("div", "lists");
	private readonly causes = make("div", "causes");
	private lines: HTMLElement[] = [];
	/** The one whose path is drawn. */
	private chosen?: Finding;

	constructor(private readonly app: App) {
		const { findings, stalls } = app.scene.manifest;
		const total = findings.length + Math.min(stalls.length, MOST_STALLS);
		app.panel.add("findings", () => this.fill()).append(this.lists, this.causes);
		app.panel.setBadge("findings", total ? String(total) : "");
		app.on("theme", () => this.fill());
		app.addOverlay((scene) => this.chosen && drawPath(scene, this.chosen));
		app.commands.add({
			keys: ["y"],
			title: "Explain the most unusual or slowest interval",
			button: "see-why",
			run: () => this.explain(notableInterval(app.scene.manifest) ?? findings[0]),
		});
		app.commands.add({
			keys: ["c"],
			title: "Clear the critical path",
			run: () => this.choose(undefined),
		});
		app.address.keep("path", {
			get: () => this.chosen && String(findings.indexOf(this.chosen)),
			set: (index) => this.choose(index ? findings[Number(index)] : undefined),
		});
	}

	private fill(): void {
		const { manifest } = this.app.scene;
		const none = !manifest.cpus.length && manifest.gpu.streams.length ? GPU_ALONE : NO_INTERVALS;
		const stalls = stallsOf(manifest).map((stall) => this.stallLine(stall));
		this.lines = manifest.findings.map((finding) => this.findingLine(finding));
		this.lists.replaceChildren(
			make("h2", "", "Slowest intervals"),
			this.lines.length
				? table(["Interval", ["Took", "Mean", "Of"], "Largest cause"], this.lines)
				: make("p", "hint", none),
			make("h2", "", "Rare long spans"),
			stalls.length
				? table(["Span", ["Took", "At"], "Where"], stalls)
				: make("p", "hint", "No interrupt, fault or wait for a CPU or a disk stands out."),
		);
		this.showCauses();
	}

	private findingLine(finding: Finding): HTMLElement {
		const { alike, cutOff, causes } = finding;
		const took = `${cutOff ? "≥ " : ""}${roughTime(lengthOf(finding))}`;
		const numbers = [took, alike ? roughTime(alike.meanNs) : "", alike ? count(alike.count) : ""];
		const cause = causes[0] ? `${causes[0].cause} ${percent(causes[0].ns, lengthOf(finding))}` : "";
		return line([findingTitle(finding)], numbers, cause, () => this.explain(finding));
	}

	private explain(finding: Finding | undefined): void {
		this.app.panel.show("findings");
		this.choose(finding);
		if (!finding) return;
		this.lists.querySelector(".chosen")?.scrollIntoView({ block: "nearest" });
		this.app.reveal({ startNs: finding.startNs, endNs: finding.endNs });
	}

	private stallLine(stall: Stall): HTMLElement {
		const { manifest, layout, looks } = this.app.scene;
		const { startNs, endNs, cpu, thread } = stall;
		const label = manifest.labels[stall.label];
		const numbers = [roughTime(lengthOf(stall)), roughTime(startNs)];
		return line(
			[swatch(looks[label.category]), labelText(label)],
			numbers,
			placeOf(manifest, stall),
			() => {
				const row = cpu === undefined ? layout.threads[thread ?? -1] : layout.cpus[cpu];
				const hover = describeStall(this.app.scene, row, stall);
				this.app.select({ row, startNs, endNs, hover: label.name === "steal" ? hover : undefined });
				this.app.reveal({ row, startNs, endNs });
			},
		);
	}

	private choose(finding: Finding | undefined): void {
		if (finding === this.chosen) return;
		this.chosen = finding;
		this.showCauses();
		this.app.feature("Critical path", finding ? this.rowsOf(finding) : []);
		this.app.address.changed();
		this.app.redraw();
	}

	/** Its own thread, and then those with the most time on the path. */
	private rowsOf(finding: Finding): Row[] {
		const threads = [finding, ...finding.causes].flatMap(({ thread }) => thread ?? []);
		return [...new Set(threads)]
			.slice(0, MOST_FEATURED)
			.map((i) => this.app.scene.layout.threads[i]);
	}

	private showCauses(): void {
		const { manifest, looks } = this.app.scene;
		const finding = this.chosen;
		for (const [i, element] of this.lines.entries()) {
			element.classList.toggle("chosen", manifest.findings[i] === finding);
		}
		this.causes.hidden = !manifest.findings.length;
		if (!finding) {
			const hint = "Click an interval to see what its time went to, and to draw its critical path.";
			this.causes.replaceChildren(make("p", "hint", hint));
			return;
		}
		const wholeNs = lengthOf(finding);
		const shown = finding.causes.slice(0, MOST_CAUSES);
		const numbers = (ns: number): string[] => [roughTime(ns), percent(ns, wholeNs)];
		const lines = shown.map(({ cause, category, ns, sentence }, index) =>
			line([swatch(looks[category]), cause], numbers(ns), printable(sentence), () => {
				this.showLongestStep(finding, index).catch(this.app.fail);
			}),
		);
		const restNs = shown.reduce((rest, { ns }) => rest - ns, wholeNs);
		const remarks = [
			restNs > 0 && `Smaller causes add up to ${roughTime(restNs)}.`,
			"The thick line follows the thread that was waited for. Click a cause to go to its longest part.",
			finding.coarse && "The line leaves out its shortest steps.",
		];
		const heading = make("h2", "", `Why ${findingTitle(finding)} took ${roughTime(wholeNs)}`);
		this.causes.replaceChildren(
			make(
				"div",
				"heading",
				heading,
				button("Clear the path", () => this.choose(undefined)),
				finding.kind === "request"
					? pinRequestButton(this.app, BigInt(finding.id ?? 0), finding)
					: "",
			),
			table(["Cause", ["Time", "Share"], ""], lines),
			make("p", "hint", remarks.filter(Boolean).join(" ")),
		);
	}

	private async showLongestStep(finding: Finding, cause: number): Promise<void> {
		const { app } = this;
		const steps = await app.exactly(() => stepsOf(app.scene.store, finding));
		const [step] = steps
			.filter((each) => each.cause === cause)
			.sort((a, b) => lengthOf(b) - lengthOf(a));
		if (!step) return;
		const place = {
			row: app.scene.layout.threadRow(step.who),
			startNs: step.startNs,
			endNs: step.endNs,
		};
		app.select(place);
		app.reveal(place);
	}
}

export function installFindings(app: App): void {
	new Findings(app);
}
