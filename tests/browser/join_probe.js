// For test_join.py: all that the viewer's own readers find in a timeline, by name and not by number.
import { stepsOf } from "../../viewer/critical-path";
import { readDetails } from "../../viewer/gpu-tile";
import { JoinedSource } from "../../viewer/joined";
import { decodeSamples } from "../../viewer/point-tile";
import { settled } from "../../viewer/query";
import { ITEM_SPAN } from "../../viewer/row-tile";
import { countHits } from "../../viewer/search-count";
import { SearchIndex } from "../../viewer/search-index";
import { findHit, turnAt } from "../../viewer/search-step";
import { framesOf } from "../../viewer/stacks";
import { Store } from "../../viewer/store";
import { unpack } from "../../viewer/unpack";
import { readWait } from "../../viewer/wait";
import { walk } from "../../viewer/walk";

const MOST_HITS = 200;

function sourceOf({ manifest, tiles }) {
	const read = (tile) => unpack(Uint8Array.from(atob(tiles[tile]), (c) => c.charCodeAt(0)));
	return { manifest, read };
}

/** Of the rows of `host`, with times less `shiftNs`. */
function describe(store, host, shiftNs) {
	const { manifest } = store.source;
	const { labels, gpu, lists } = manifest;
	const own = (item) => item.host === host;
	const name = (item, text) => (own(item) ? text : "another host's");
	const thread = (who) => who && name(manifest.threads[who - 1], manifest.threads[who - 1].tid);
	const cpu = (i) => (i === undefined ? i : name(manifest.cpus[i], manifest.cpus[i].number ?? i));
	const stream = (i) =>
		gpu.streams[i] && name(gpu.processes[gpu.streams[i].process], gpu.streams[i].id);
	const caller = (i) => name(gpu.processes[gpu.callers[i].process], thread(gpu.callers[i].who));
	const work = (who) => who && gpu.works[who - 1].name;
	const time = (ns) => ns - shiftNs;
	const isInside = ({ startNs }) => startNs >= shiftNs;

	function details(tile, item, label) {
		if (label.cause) {
			const wait = readWait(manifest, { label, tile, item });
			return {
				...wait,
				stack: framesOf(store, wait.stack),
				cpu: cpu(wait.cpu),
				other: thread(wait.other),
			};
		}
		if (label.first)
			return [labels[tile.detail(item, 0)], tile.detail(item, 2), thread(tile.detail(item, 4))];
		if (!label.gpu) return [tile.argument[item], tile.result[item]];
		const { startNs, endNs, launch, remark, ...rest } = readDetails(tile, item, labels);
		return [
			{ ...rest, stream: stream(rest.stream), remark: gpu.texts[remark] },
			[time(startNs), time(endNs)],
			launch && [caller(launch.caller), gpu.texts[launch.api], launch.latencyNs],
		];
	}

	function spans(tile, whoOf) {
		const all = [];
		walk(store, { tile }, 0, manifest.durationNs, {
			opens: () => true,
			visit(tile, item, fromNs, toNs, on) {
				const label = labels[tile.what[item] - ITEM_SPAN];
				const who = tile.who[item];
				const isValue = label && manifest.categories[label.category].gauge;
				if (!label) return;
				all.push([
					time(fromNs),
					time(toNs),
					label,
					isValue ? who : whoOf(who),
					cpu(on),
					details(tile, item, label),
				]);
			},
		});
		return all;
	}

	const listed = (name, read) =>
		lists[name].filter(isInside).flatMap(({ tile }) => read(tile) ?? []);
	const point = ({ timeNs, cpu: on, who }) => [time(timeNs), cpu(on), thread(who)];
	const link = (each) => [
		time(each.callNs),
		time(each.runNs),
		caller(each.caller),
		stream(each.stream),
	];
	const onGpu = (rows) => rows.filter(({ process }) => own(gpu.processes[process]));
	const isOwnTrack = ({ lanes }) => (store.row(lanes[0])?.starts[0] ?? -1) >= shiftNs;
	return {
		cpus: manifest.cpus.filter(own).map(({ tile }) => spans(tile, thread)),
		threads: manifest.threads.filter(own).map(({ tile }) => spans(tile, thread)),
		tracks: manifest.tracks
			.filter(isOwnTrack)
			.map((track) => [cpu(track.cpu), track.lanes.map((tile) => spans(tile, thread))]),
		gpu: [...onGpu(gpu.streams), ...onGpu(gpu.callers)].map(({ lanes }) =>
			lanes.map((tile) => spans(tile, work)),
		),
		marks: listed("marks", (tile) => store.marks(tile)).map((mark) => [point(mark), mark.text]),
		wakeups: listed("wakeups", (tile) => store.wakeups(tile)).map(({ from, to }) =>
			[from, to].map(point),
		),
		samples: listed("samples", (tile) => store.get(tile, decodeSamples)).map((sample) => [
			point(sample),
			framesOf(store, sample.stack),
		]),
		links: ["launches", "waits"].flatMap((name) =>
			listed(name, (tile) => store.links(tile)).map(link),
		),
		ranges: listed("ranges", (tile) => store.ranges(tile)).map((range) => [
			time(range.timeNs),
			caller(range.caller),
			range.text,
		]),
		hangs: gpu.hangs
			.filter(({ sinceNs }) => sinceNs >= shiftNs)
			.map((hang) => [time(hang.sinceNs), stream(hang.stream)]),
		paths: manifest.findings
			.filter(isInside)
			.flatMap((finding) =>
				stepsOf(store, finding).map((step) => [time(step.startNs), thread(step.who)]),
			),
	};
}

async function search(store, shiftNs) {
	const index = await SearchIndex.read(store.source);
	const query = { names: new Uint8Array(index.names.length).fill(1), leastNs: 0, mostNs: Infinity };
	const hits = [];
	let hit = await findHit(index, store, query, turnAt(shiftNs, 1), 1);
	for (; hit && hits.length < MOST_HITS; hit = await findHit(index, store, query, hit, 1)) {
		hits.push([hit.startNs - shiftNs, hit.endNs - shiftNs, index.names[hit.name].text]);
	}
	const count = [...countHits(index, query).values()].reduce((sum, total) => sum + total.count, 0);
	return { hits, count };
}

async function probe(source, host, shiftNs) {
	const store = new Store(source);
	const content = await settled(store, () => describe(store, host, shiftNs));
	return { content, ...(await search(store, shiftNs)) };
}

/** Each page alone, and the second as it is after the first in a joined timeline. */
window.probeJoin = async (first, second, shiftNs) => {
	const [a, b] = [first, second].map(sourceOf);
	const joined = new JoinedSource([
		{ source: a, host: "a", shiftNs: 0 },
		{ source: b, host: "b", shiftNs },
	]);
	return JSON.stringify([
		await probe(a, undefined, 0),
		await probe(b, undefined, 0),
		await probe(joined, "b", shiftNs),
	]);
};
