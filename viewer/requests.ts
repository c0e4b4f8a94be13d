// SPDX-License-Identifier: BSD-3-Clause
// Finds requests by id, and gives one a row of its own: its lane, cut down to its time.
import { numberIn } from "./address";
import type { App } from "./app";
import { button } from "./dom";
import { idOf } from "./interval";
import type { Row } from "./layout";
import { settled } from "./query";
import { ITEM_SPAN } from "./row-tile";
import type { Scene } from "./scene";
import { Store } from "./store";
import { lengthOf, type Stretch } from "./view";

/** That are not pinned. A program may use an id again and again. */
const MOST_ROWS = 32;

export interface Request extends Stretch {
	id: bigint;
	lane: number;
}

/** Of a text such as "#11". */
export function requestIdIn(text: string): bigint | undefined {
	const [, digits] = /^#(\d{1,20})$/.exec(text.trim()) ?? [];
	return digits ? BigInt(digits) : undefined;
}

function lanesOf({ layout }: Scene): Row[] {
	return layout.tracks.find(([first]) => first?.track?.kind === "requests") ?? [];
}

/**
 * In order of time. The page has no index of ids, so this reads the lanes' tiles,
 * for as long as `isWanted` holds of the time at which they start.
 */
export async function findRequests(
	scene: Scene,
	ids: bigint[],
	isWanted: (startNs: number) => boolean,
): Promise<Request[]> {
	// Of its own, so that the timeline neither waits for these tiles nor loses its own to them.
	const store = new Store(scene.store.source);
	const found: Request[] = [];

	async function search(lane: number, tileId: number | undefined): Promise<void> {
		const tile = tileId === undefined ? undefined : await settled(store, () => store.row(tileId));
		if (!tile) return;
		store.endFrame();
		const children = tile.children.filter(({ first }) => isWanted(tile.starts[first]));
		for (const child of children) store.row(child.tile);
		for (const child of children) await search(lane, child.tile);
		for (let i = 0; i < tile.length && !tile.children.length; i++) {
			if (!scene.manifest.labels[tile.what[i] - ITEM_SPAN]?.first) continue;
			const [id, startNs] = [idOf(tile, i), tile.starts[i]];
			const endNs = tile.starts[i + 1] + tile.detail(i, 1);
			if (ids.includes(id) && isWanted(startNs)) found.push({ id, lane, startNs, endNs });
		}
	}

	for (const [lane, { data }] of lanesOf(scene).entries()) await search(lane, data.tile);
	return found.sort((a, b) => a.startNs - b.startNs);
}

/** The key has all of the request, so that an address brings its row back without a search. */
function rowOf(scene: Scene, request: Request): Row {
	const { id, lane, startNs, endNs } = request;
	const key = ["r", id, lane, startNs, endNs].join(".");
	const { data, track } = lanesOf(scene)[lane];
	const own = { tile: data.tile, busyNs: lengthOf(request), within: request };
	return scene.layout.rowWithKey(key) ?? { key, data: own, track, lane: 0, request };
}

function requestWithKey(scene: Scene, key: string): Request | undefined {
	const [, id, ...numbers] = /^r\.(\d{1,20})\.(\d+)\.(\d+)\.(\d+)$/.exec(key) ?? [];
	const [lane = -1, startNs = 0, endNs = 0] = numbers.map(numberIn);
	if (!lanesOf(scene)[lane] || startNs >= endNs) return undefined;
	return { id: BigInt(id), lane, startNs, endNs };
}

function setRows(app: App, rows: Row[]): void {
	const { layout } = app.scene;
	layout.requests = [...new Map(rows.map((row) => [row.key, row])).values()];
	layout.regroup();
	app.rearrange();
}

/** Their rows take the place of those that are not pinned. */
export function showRequests(app: App, requests: Request[]): Row[] {
	const { layout } = app.scene;
	const rows = requests.slice(0, MOST_ROWS).map((request) => rowOf(app.scene, request));
	setRows(app, [...layout.requests.filter(({ key }) => layout.arrangement.pins.has(key)), ...rows]);
	return rows;
}

/** For the request that has this id during some of that time. */
export function pinRequestButton(app: App, id: bigint, during: Stretch): HTMLElement {
	const pin = async (): Promise<void> => {
		const begun = await findRequests(app.scene, [id], (startNs) => startNs < during.endNs);
		const request = begun.find(({ endNs }) => endNs > during.startNs);
		if (!request) {
			Object.assign(element, { textContent: "This request is not drawn", disabled: true });
			return;
		}
		const [row] = showRequests(app, [request]);
		app.scene.layout.arrangement.pins.add(row.key);
		app.rearrange();
		app.reveal({ ...request, row }, false);
	};
	const element = button("Pin this request", () => pin().catch(app.fail));
	return element;
}

export function installRequests(app: App): void {
	const { scene } = app;
	app.address.keep("requests", {
		get: () => scene.layout.requests.map(({ key }) => key).join(),
		set(text = ""): void {
			const requests = text.split(",").flatMap((key) => requestWithKey(scene, key) ?? []);
			setRows(
				app,
				requests.map((request) => rowOf(scene, request)),
			);
		},
	});
}
