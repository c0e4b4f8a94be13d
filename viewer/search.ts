// SPDX-License-Identifier: BSD-3-Clause
// The Search tab: by regular expression and duration, over the whole trace.
import type { App, Place } from "./app";
import { button, make } from "./dom";
import { count, exactTime, roughTime } from "./format";
import type { Row } from "./layout";
import { findRequests, type Request, requestIdIn, showRequests } from "./requests";
import { rowName } from "./row-titles";
import { addTo, countHits, type Query } from "./search-count";
import { SearchIndex } from "./search-index";
import { BadSearch, Matcher, parsePattern } from "./search-pattern";
import { findHit, type Hit, type Turn, turnAt } from "./search-step";
import { type Line, tableOf } from "./search-table";
import { underlineHits } from "./search-underline";
import { Store } from "./store";
import { lengthOf } from "./view";
import "./search.css";

const TYPING_PAUSE_MS = 150;
const NS_PER_UNIT: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9 };
const HINT =
	"Finds calls, faults, interrupts, waits, marks, intervals and GPU work by name, user code by its thread, and a request by its id, such as #11.";
/** A hit is zoomed to, unless it takes between these parts of the view. */
const FITTING_SHARE = { least: 0.01, most: 0.9 };

function parseDuration({ value }: HTMLInputElement, ifEmpty: number): number {
	const text = value.trim().toLowerCase();
	if (!text) return ifEmpty;
	const [, number, unit] = /^(\d+\.?\d*|\.\d+) ?([nuµμm]?s)?$/.exec(text) ?? [];
	if (unit) return Math.round(Number(number) * NS_PER_UNIT[unit]);
	if (Number(number) === 0) return 0;
	throw new BadSearch(`"${value}" is no duration. Give a number and ns, us, ms or s, as in 1.5ms.`);
}

function input(id: string, placeholder: string): HTMLInputElement {
	const element = make("input", "") as HTMLInputElement;
	return Object.assign(element, { id, placeholder, spellcheck: false, autocomplete: "off" });
}

/** A search that has been counted. */
interface Found {
	index: SearchIndex;
	query: Query;
}

class Search {
	readonly fields = {
		q: input("search-pattern", "regular expression, such as ^(read|write)$"),
		min: input("search-least", "10us"),
		max: input("search-most", "any"),
	};
	found?: Found;
	private readonly summary = Object.assign(make("p", ""), { id: "search-summary" });
	private readonly position = Object.assign(make("p", "hint"), { id: "search-hit" });
	private readonly table = make("div", "");
	private readonly body: HTMLElement;
	/** Of its own, so that the timeline neither waits for these tiles nor loses its own to them. */
	private readonly store: Store;
	private opened?: Promise<{ index: SearchIndex; matcher: Matcher }>;
	private hit?: Hit;
	/** In place of `found`, for a pattern that is their id. */
	private requests: Request[] = [];
	private request?: Request;
	private typing?: number;
	private searches = 0;
	/** The count, and then each step that was asked for, in order. */
	private work: Promise<void> = Promise.resolve();

	constructor(private readonly app: App) {
		const { q, min, max } = this.fields;
		const form = make(
			"div",
			"search-form",
			make("label", "wide", "Name", q),
			make("label", "", "at least", min),
			make("label", "", "at most", max),
			Object.assign(
				button("Previous", () => this.step(-1), "Previous hit (Shift+Enter, or N)"),
				{ id: "search-previous" },
			),
			Object.assign(
				button("Next", () => this.step(1), "Next hit (Enter, or n)"),
				{ id: "search-next" },
			),
		);
		form.addEventListener("input", () => this.countSoon());
		form.addEventListener("keydown", (event) => this.takeKey(event));
		this.summary.setAttribute("role", "status");
		this.store = new Store(app.scene.store.source);
		this.body = app.panel.add("search", () => this.open().catch(app.fail));
		this.body.append(form, make("div", "search-lines", this.summary, this.position), this.table);
		this.say(HINT, "hint");
	}

	countSoon(): void {
		clearTimeout(this.typing);
		this.typing = setTimeout(() => this.countNow(), TYPING_PAUSE_MS);
		this.body.setAttribute("aria-busy", "true");
		this.app.address.changed();
	}

	step(direction: 1 | -1): void {
		if (this.typing !== undefined) this.countNow();
		this.track(this.work.then(() => this.stepToRequest(direction)));
		this.queue(async (found) => {
			const { view } = this.app.scene;
			const resumes = this.hit && view.overlaps(this.withinTrace(this.hit));
			const edge = turnAt(direction > 0 ? view.startNs : view.endNs, direction);
			const find = (from: Turn): Promise<Hit | undefined> =>
				findHit(found.index, this.store, found.query, from, direction);
			const near = await find(resumes && this.hit ? this.hit : edge);
			const hit = near ?? (await find(turnAt(-direction * Number.MAX_VALUE, direction)));
			const wrapped = direction > 0 ? "Back at the first: " : "On to the last: ";
			if (hit && found === this.found) this.show(found.index, hit, near ? "" : wrapped);
		});
	}

	private stepToRequest(direction: 1 | -1): void {
		const inTurn = direction > 0 ? this.requests : [...this.requests].reverse();
		const request = inTurn[(inTurn.indexOf(this.request as Request) + 1) % inTurn.length];
		if (!request) return;
		const { id, startNs, endNs } = request;
		const place = { startNs, endNs, row: showRequests(this.app, [request])[0] };
		this.request = request;
		this.position.textContent = `Request #${id} at ${exactTime(startNs)} for ${exactTime(endNs - startNs)}`;
		this.app.select(place);
		this.app.reveal(place);
	}

	private takeKey(event: KeyboardEvent): void {
		if (!(event.target instanceof HTMLInputElement)) return;
		if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
		else if (event.key === "Escape") event.target.blur();
	}

	private open(): Promise<{ index: SearchIndex; matcher: Matcher }> {
		this.opened ??= SearchIndex.read(this.store.source).then((index) => ({
			index,
			matcher: new Matcher(() => index.texts()),
		}));
		return this.opened;
	}

	private track(work: Promise<void>): void {
		const tracked = work.catch(this.app.fail).then(() => {
			if (this.work !== tracked || this.typing !== undefined) return;
			this.body.setAttribute("aria-busy", "false");
		});
		this.work = tracked;
		this.body.setAttribute("aria-busy", "true");
	}

	private queue(task: (found: Found) => Promise<void>): void {
		this.track(this.work.then(() => this.found && task(this.found)));
	}

	private say(text: string, className = ""): void {
		this.summary.textContent = text;
		this.summary.className = className;
	}

	private countNow(): void {
		const search = ++this.searches;
		clearTimeout(this.typing);
		this.typing = this.found = this.hit = this.request = undefined;
		this.requests = [];
		this.position.textContent = "";
		this.table.replaceChildren();
		this.app.panel.setBadge("search", "");
		this.app.redraw();
		this.track(
			this.count(search).catch((error) => {
				if (!(error instanceof BadSearch)) throw error;
				if (search === this.searches) this.say(error.message, "refusal");
			}),
		);
	}

	private async count(search: number): Promise<void> {
		const { q, min, max } = this.fields;
		if (!q.value && !min.value && !max.value) return this.say(HINT, "hint");
		const pattern = parsePattern(q.value);
		const [leastNs, mostNs] = [parseDuration(min, 0), parseDuration(max, Infinity)];
		if (leastNs > mostNs) {
			throw new BadSearch(
				`Nothing lasts at least ${roughTime(leastNs)} and at most ${roughTime(mostNs)}.`,
			);
		}
		this.say("Searching…", "hint");
		const id = requestIdIn(q.value);
		const isCurrent = (): boolean => search === this.searches;
		const requests = id === undefined ? [] : await findRequests(this.app.scene, [id], isCurrent);
		if (!isCurrent()) return;
		// Without such a request it is a pattern like any other, as for "ProfilerStep#11".
		if (requests.length)
			return this.countRequests(
				requests.filter((each) => lengthOf(each) >= leastNs && lengthOf(each) <= mostNs),
			);

		const { index, matcher } = await this.open();
		const names = isCurrent() && (await matcher.match(pattern));
		if (!names || !isCurrent()) return;

		const query = { names, leastNs, mostNs };
		const totals = countHits(index, query);
		const all = { count: 0, ns: 0, longestNs: 0 };
		for (const total of totals.values()) addTo(all, total);
		if (all.count) {
			this.say(
				`${count(all.count)} ${all.count > 1 ? "hits" : "hit"}, ${exactTime(all.ns)} in all`,
			);
		} else {
			this.say(
				names.includes(1)
					? "No hits: some names match, but none of that duration."
					: `No hits: no name matches${id === undefined ? "" : ", and no request with that id is drawn"}.`,
			);
		}
		this.found = { index, query };
		this.table.replaceChildren(
			...tableOf(this.app.scene, index, totals, (line) => this.showLongest(line)),
		);
		this.app.panel.setBadge("search", count(all.count));
		this.app.redraw();
	}

	private countRequests(requests: Request[]): void {
		const hits = count(requests.length);
		const ns = requests.reduce((sum, each) => sum + lengthOf(each), 0);
		this.requests = requests;
		this.say(`${hits} ${requests.length === 1 ? "request" : "requests"}, ${exactTime(ns)} in all`);
		this.app.panel.setBadge("search", hits);
	}

	private showLongest(line: Line): void {
		this.queue(async ({ index }) => {
			const names = new Uint8Array(index.names.length);
			for (const name of line.names) names[name] = 1;
			const query = { names, leastNs: line.longestNs, mostNs: line.longestNs };
			const hit = await findHit(index, this.store, query, turnAt(-Number.MAX_VALUE, 1), 1);
			if (hit) this.show(index, hit, "The longest: ");
		});
	}

	/** A mark of the GPU's may reach outside. */
	private withinTrace({ startNs, endNs }: Hit): Place {
		const clamp = (ns: number): number => Math.max(0, Math.min(ns, this.app.scene.view.durationNs));
		return { startNs: clamp(startNs), endNs: clamp(endNs) };
	}

	private rowOf({ list, serial, tile }: Hit): Row | undefined {
		const { cpus, threads, streams, callers, tracks } = this.app.scene.layout;
		if (list)
			return list.ofCallers ? callers[list.rows[serial] - 1][0] : threads[list.rows[serial] - 1];
		return [cpus, threads, streams, callers, tracks].flat(2).find(({ data }) => data.tile === tile);
	}

	private show(index: SearchIndex, hit: Hit, remark: string): void {
		const { manifest, view } = this.app.scene;
		const place = { ...this.withinTrace(hit), row: this.rowOf(hit) };
		const ns = hit.endNs - hit.startNs;
		const share = ns / view.lengthNs;
		const parts = [index.names[hit.name].text, `at ${exactTime(hit.startNs)}`];
		if (ns) parts.push(`for ${exactTime(ns)}`);
		if (place.row) parts.push(`on ${rowName(manifest, place.row)}`);
		this.hit = hit;
		this.position.textContent = `${remark}${parts.join(" ")}`;
		this.app.select(place);
		this.app.reveal(place, ns > 0 && (share < FITTING_SHARE.least || share > FITTING_SHARE.most));
	}
}

export function installSearch(app: App): void {
	const search = new Search(app);
	for (const [name, field] of Object.entries(search.fields)) {
		app.address.keep(name, {
			get: () => field.value,
			set(text): void {
				field.value = text ?? "";
				search.countSoon();
			},
		});
	}
	app.addOverlay((scene) => {
		const { found } = search;
		if (!found) return;
		for (const row of app.timeline.rowsInView())
			underlineHits(scene, row, found.index, found.query);
	});
	app.commands.add({
		keys: ["/"],
		title: "Search",
		run(): void {
			app.panel.show("search");
			search.fields.q.focus();
			search.fields.q.select();
		},
	});
	app.commands.add({ keys: ["n"], title: "Go to the next hit", run: () => search.step(1) });
	app.commands.add({ keys: ["N"], title: "Go to the hit before", run: () => search.step(-1) });
}
