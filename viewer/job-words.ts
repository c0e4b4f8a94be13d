// SPDX-License-Identifier: BSD-3-Clause
// What stands around the heat map: the job's facts, its answer, and those of a cell.
import { byId, type Fact, factElements, make, swatch } from "./dom";
import { capital, count, printable, roughTime, some } from "./format";
import type { Job, Place } from "./job";
import { type Levels, paintOf } from "./job-levels";
import type { Plot, Spot } from "./job-plot";

function known(ns: number | null): string {
	return ns === null ? "unknown" : roughTime(ns);
}

function jobFacts({ manifest }: Job): Fact[] {
	const { name, ranks, worldSize, hosts, allSteps, stepSource, usualStepNs, clockErrorNs } =
		manifest;
	const unfitted = hosts.filter(({ errorNs }) => errorNs === null).length;
	const bound = clockErrorNs === null ? "" : `within ${roughTime(clockErrorNs)}`;
	const clocks = [
		unfitted < hosts.length - 1 && bound,
		unfitted && `${count(unfitted)} not fitted`,
	];
	const facts: (Fact | false)[] = [
		name !== null && ["Job", printable(name)],
		["Ranks", count(ranks.length) + (worldSize > ranks.length ? ` of ${count(worldSize)}` : "")],
		["Hosts", count(hosts.length)],
		["Steps", stepSource === "none" ? "none found" : `${count(allSteps)}, ${stepSource}`],
		stepSource !== "none" && ["Usual step", known(usualStepNs)],
		["Clocks", hosts.length > 1 ? clocks.filter(Boolean).join(", ") || "unknown" : "one"],
	];
	return facts.filter(Boolean) as Fact[];
}

function omissions({ manifest }: Job, { stepsWithTimeline }: Plot): string[] {
	const { steps, allSteps, excerpts, fileHosts } = manifest;
	const files = new Set(excerpts.map(({ file }) => file)).size;
	const notes = [];
	if (steps.length < allSteps) {
		const range = `steps ${steps[0].number} to ${steps[steps.length - 1].number}`;
		notes.push(
			`To keep to its size, this page has only ${range}. "--cell RANK,STEP" makes one around any step.`,
		);
	}
	const needed = fileHosts.length * (excerpts[0]?.step === undefined ? 1 : steps.length);
	if (excerpts.length < needed) {
		const where =
			stepsWithTimeline && `, in the ${some(stepsWithTimeline.length, "step")} underlined`;
		const which = `${count(files)} of the ${some(fileHosts.length, "file")}${where ?? ""}`;
		notes.push(
			`This page has timelines of ${which}. Any other cell gives the command for its own.`,
		);
	}
	return notes;
}

export function showJob(job: Job, plot: Plot): void {
	const { folder, answer, problems, notes, stragglers, hangs } = job.manifest;
	const lines = (answer ?? "").split("\n").filter(Boolean);
	document.title = `${printable(folder)} - kutrace`;
	byId("job-folder").append(printable(folder.replace(/^.*\/(?=.)/, "")));
	byId("job-facts").append(...factElements(jobFacts(job)));
	byId("answer").classList.toggle("calm", !stragglers.length && !hangs.length);
	byId("answer").append(...lines.map((line) => make("p", "", printable(line))));
	byId("job-notes").append(
		...problems.map((text) => make("li", "problem", printable(text))),
		...[...notes, ...omissions(job, plot)].map((text) => make("li", "", printable(text))),
	);
}

export function showLegend({ legend }: Levels): void {
	const groups = legend.map(([title, items]) =>
		make(
			"ul",
			"",
			title && make("li", "title", title),
			...items.map(([level, text]) => make("li", "", swatch(paintOf(level)), text)),
		),
	);
	byId("job-legend").replaceChildren(...groups);
}

function cellFacts(job: Job, place: Place): Fact[] {
	const awaited = job.waitedFor(place);
	const waited = job.timeText("waited", place);
	const isNoise = !job.standsOut(job.cellOf(place)) && job.ns("late", place);
	const facts: (Fact | false)[] = [
		["Took", job.timeText("duration", place)],
		["Late by", job.timeText("late", place) + (isNoise ? ", which is jitter" : "")],
		["Cost to others", job.timeText("cost", place)],
		["Waited", awaited === undefined ? waited : `${waited}, most for ${job.rankTitle(awaited)}`],
		(job.ns("relayed", place) ?? 0) >= job.noiseNs && ["Passed on", job.timeText("relayed", place)],
	];
	return facts.filter(Boolean) as Fact[];
}

export function describeSpot(job: Job, plot: Plot, spot: Spot): HTMLElement[] {
	const place = plot.placeOf(spot);
	const who = place ? job.rankTitle(place.rank) : `rank ${plot.lines[spot.line].number}`;
	const title = `${capital(who)}, ${job.stepTitle(spot.step)}`;
	const parts = [make("h2", "", swatch(paintOf(plot.levelAt(spot))), title)];
	if (place && job.hasHung(place)) parts.push(make("p", "", "It never came to a collective."));
	if (!place) parts.push(make("p", "", "Unknown: no file has this rank."));
	else if (job.ns("duration", place) === undefined)
		parts.push(make("p", "", "Unknown: its trace lacks this step."));
	else parts.push(make("dl", "facts", ...factElements(cellFacts(job, place))));
	return parts;
}
