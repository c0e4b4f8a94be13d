// SPDX-License-Identifier: BSD-3-Clause
// The timeline that a cell opens: the hosts involved, on the job's clock.
import { Column } from "./columns";
import { capital, roughTime, some } from "./format";
import type { Job, Place } from "./job";
import { JoinedSource } from "./joined";
import { settled } from "./query";
import { ITEM_RUN } from "./row-tile";
import type { Manifest, TileSource } from "./source";
import { Store } from "./store";
import { unpack } from "./unpack";
import type { Stretch } from "./view";
import { walk } from "./walk";

const MOST_FILES = 8;

/** Who is in a cell's timeline. */
export interface Cast {
	late?: number;
	/** The late one, the cell's own, and one for each other excerpt; at least two if there are. */
	ranks: number[];
	excerpts: number[];
	/** Of the cell's own rank and the late one, those that have no excerpt. */
	absent: number[];
	/** The ranks that waited for the late one, and those of them that have no excerpt here. */
	waiters: number;
	unseenWaiters: number;
}

/** By file, the excerpt that has the step. */
function excerptsOf({ manifest }: Job, step: number): Map<number, number> {
	const fitting = [...manifest.excerpts.entries()].filter(
		([, each]) => (each.step ?? step) === step,
	);
	return new Map(fitting.map(([index, { file }]) => [file, index]));
}

/** Undefined if the page has neither the cell's own host nor the late one. */
export function castOf(job: Job, place: Place): Cast | undefined {
	const { ranks } = job.manifest;
	const { step } = place;
	const available = excerptsOf(job, step);
	const excerptOf = (rank: number): number | undefined => available.get(ranks[rank].file);
	const late = job.lateRank(place);
	const leads = [...new Set([late ?? place.rank, place.rank])];
	const absent = leads.filter((rank) => excerptOf(rank) === undefined);
	if (absent.length === leads.length) return undefined;

	const waitedNs = (rank: number): number => job.ns("waited", { rank, step }) ?? 0;
	const others = [...ranks.keys()].filter((rank) => rank !== late);
	const waiters = others.filter(
		(rank) => late !== undefined && job.waitedFor({ rank, step }) === late,
	);
	const chosen = leads.filter((rank) => !absent.includes(rank));
	const excerpts = new Set(chosen.map(excerptOf));
	const byWait = (waiters.length ? waiters : others).sort((a, b) => waitedNs(b) - waitedNs(a));
	for (const rank of byWait) {
		const excerpt = excerptOf(rank);
		if (excerpt === undefined || excerpts.has(excerpt) || excerpts.size === MOST_FILES) continue;
		excerpts.add(excerpt);
		chosen.push(rank);
	}
	const mate = byWait.find((rank) => rank !== chosen[0] && excerpts.has(excerptOf(rank)));
	if (chosen.length === 1 && mate !== undefined) chosen.push(mate);
	return {
		late,
		ranks: chosen,
		excerpts: [...excerpts] as number[],
		absent,
		waiters: waiters.length,
		unseenWaiters: waiters.filter((rank) => !excerpts.has(excerptOf(rank))).length,
	};
}

/** Undoes postproc/html/job_excerpts.c. */
function openExcerpt(bytes: Uint8Array): TileSource {
	const all = new Column(bytes);
	const manifest = JSON.parse(new TextDecoder().decode(all.take(all.next()).bytes));
	const tiles: Uint8Array[] = [];
	while (!all.done) tiles.push(all.take(all.next()).bytes);
	return { manifest, read: (tile) => unpack(tiles[tile]) };
}

function story(job: Job, { rank, step }: Place, { late, waiters }: Cast): string {
	if (late === undefined) return "No rank was late by more than jitter.";
	const who = capital(job.rankTitle(late));
	const place = { rank: late, step };
	const hang = job.manifest.hangs.find((each) => each.rank === late && each.step === step);
	const own = rank !== late && job.waitedFor({ rank, step }) === late;
	const cause = hang ? hang.doing : job.manifest.ranks[late].cause;
	const fate = hang ? "never arrived" : `was ${job.timeText("late", place)} late`;
	return [
		`${who} ${fate}${waiters ? `, and ${some(waiters, "rank")} waited for it` : ""}.`,
		own && `${capital(job.rankTitle(rank))} waited ${job.timeText("waited", { rank, step })}.`,
		cause && `${hang ? "Meanwhile" : "Its main cause in the job:"} ${cause}.`,
	]
		.filter(Boolean)
		.join(" ");
}

/** Each host is shifted, and not stretched, so the clocks part away from the step. */
function clockRemark({ manifest }: Job, files: number[], farthestNs: number): string {
	const hosts = [...new Set(files.map((file) => manifest.hosts[manifest.fileHosts[file]]))];
	if (hosts.length === 1) return "";
	const errors = hosts.map(({ errorNs }) => errorNs ?? Infinity).sort((a, b) => b - a);
	const drifts = hosts.map(({ driftPpb }) => driftPpb / 1e9);
	const errorNs = errors[0] + errors[1];
	const driftNs = (Math.max(...drifts) - Math.min(...drifts)) * farthestNs;
	if (errorNs === Infinity) return "A host's clock could not be fitted: its rows may be far off.";
	const ends = driftNs > errorNs ? `, and ${roughTime(errorNs + driftNs)} at the far end` : "";
	return `The hosts' clocks agree within ${roughTime(errorNs)} at its middle${ends}.`;
}

function leftOut(job: Job, place: Place, { absent, unseenWaiters }: Cast): string[] {
	const who = absent.map((rank) => job.rankTitle(rank)).join(" or ");
	const notes = [
		who && `This page has no timeline of ${who} in this step. To make one: ${job.command(place)}`,
		unseenWaiters && `The hosts of ${some(unseenWaiters, "more rank")} that waited are left out.`,
	];
	return notes.filter(Boolean) as string[];
}

/** Of the threads of a rank that make calls, the one that spends longest in them. */
function threadOfRank({ gpu }: Manifest, number: number): number | undefined {
	const [caller] = gpu.callers
		.filter(({ process, who }) => who && gpu.processes[process].rank === number)
		.sort((a, b) => b.busyNs - a.busyNs);
	return caller && caller.who - 1;
}

/** Where the thread ran longest. */
function cpuOf(source: TileSource, thread: number, step: Stretch): Promise<number | undefined> {
	const store = new Store(source);
	return settled(store, () => {
		const times = new Map<number, number>();
		walk(store, source.manifest.threads[thread], step.startNs, step.endNs, {
			opens: () => true,
			shutRuns: true,
			visit(tile, item, fromNs, toNs): void {
				const cpu = tile.who[item] - 1;
				if (tile.what[item] === ITEM_RUN) times.set(cpu, (times.get(cpu) ?? 0) + toNs - fromNs);
			},
		});
		return [...times].sort((a, b) => b[1] - a[1])[0]?.[0];
	});
}

export async function openTimeline(
	job: Job,
	place: Place,
	cast: Cast,
	read: TileSource["read"],
): Promise<TileSource> {
	const { excerpts, fileHosts, hosts, ranks, steps, folder } = job.manifest;
	const { startNs, endNs } = steps[place.step];
	const middleNs = (startNs + endNs) / 2;
	const parts = await Promise.all(
		cast.excerpts.map(async (index) => {
			const { file, startNs: zeroNs } = excerpts[index];
			const drift = hosts[fileHosts[file]].driftPpb / 1e9;
			return {
				source: openExcerpt(await read(1 + index)),
				host: job.hostOfFile(file),
				shiftNs: Math.round(middleNs - (middleNs - zeroNs) / (1 - drift)),
			};
		}),
	);
	const originNs = Math.min(...parts.map(({ shiftNs }) => shiftNs));
	const source = new JoinedSource(
		parts.map((part) => ({ ...part, shiftNs: part.shiftNs - originNs })),
	);
	const { manifest } = source;
	const step = { startNs: startNs - originNs, endNs: endNs - originNs };
	const farthestNs = Math.max(middleNs - originNs, originNs + manifest.durationNs - middleNs);
	const files = cast.excerpts.map((index) => excerpts[index].file);

	manifest.leadingRanks = cast.ranks.map((rank) => ranks[rank].number);
	manifest.file = folder.replace(/^.*\/(?=.)/, "");
	manifest.notes.unshift(...leftOut(job, place, cast));
	const thread = threadOfRank(manifest, manifest.leadingRanks[0]);
	manifest.trigger = {
		...step,
		text: story(job, place, cast),
		thread,
		cpu: thread === undefined ? undefined : await cpuOf(source, thread, step),
		step: {
			title: capital(job.stepTitle(place.step)),
			whose: `Rank ${manifest.leadingRanks[0]}'s`,
			remark: `The step is shaded. ${clockRemark(job, files, farthestNs)}`,
		},
	};
	return source;
}
