// SPDX-License-Identifier: BSD-3-Clause
// Runs in our page or in Perfetto's, before their own scripts, for part_viewer.py.

const WHEEL_STEP = 120;
const PAN_STEP = 60;
/** Frames, and the wheel's turn in each, sideways and down: in to single calls, and out again. */
const MOVES = [
	[30, 0, -WHEEL_STEP],
	[20, PAN_STEP, 0],
	[30, 0, -WHEEL_STEP],
	[20, PAN_STEP, 0],
	[60, 0, WHEEL_STEP],
];

function until(condition, everyMs) {
	return new Promise((resolve) => {
		const timer = setInterval(() => {
			if (!condition()) return;
			clearInterval(timer);
			resolve(performance.now());
		}, everyMs);
	});
}

/** It lists its tracks first, and gets their data afterwards. */
function perfettoIsReady() {
	const { globals } = window;
	return (
		globals?.state.engine?.ready && !globals.numQueuedQueries && document.querySelector(".track")
	);
}

window.probe = {
	noteOursReady() {
		console.log = (text) => {
			if (text === "kutrace: ready") this.readyMs = performance.now();
		};
		console.error = (text) => {
			this.failure = text;
		};
	},

	async notePerfettoReady() {
		const dialog = () => document.querySelector(".modal-dialog");
		const ms = await until(() => perfettoIsReady() || dialog(), 20);
		if (dialog()) this.failure = dialog().textContent;
		else this.readyMs = ms;
	},

	/** The milliseconds from each frame to the next, while moving about at three places. */
	async move(selector, zoomsWithControl) {
		const target = document.querySelector(selector);
		const { left, top, width } = target.getBoundingClientRect();
		const times = [];
		await new Promise(requestAnimationFrame);
		for (const share of [0.3, 0.55, 0.8]) {
			const place = { clientX: left + share * width, clientY: top + 150, bubbles: true };
			target.dispatchEvent(new MouseEvent("mousemove", place));
			for (const [frames, deltaX, deltaY] of MOVES) {
				const ctrlKey = zoomsWithControl && deltaY !== 0;
				for (let i = 0; i < frames; i++) {
					const start = performance.now();
					const turn = { ...place, deltaX, deltaY, ctrlKey, cancelable: true };
					target.dispatchEvent(new WheelEvent("wheel", turn));
					await new Promise(requestAnimationFrame);
					times.push(performance.now() - start);
				}
			}
		}
		return times;
	},

	/** From Enter until the count and the first hit are shown. The first search reads the index. */
	async search(texts) {
		const start = performance.now();
		const tab = document.getElementById("tab-search");
		const fields = [...tab.querySelectorAll("input")];
		if (tab.hidden) document.getElementById("show-search").click();
		for (const [i, field] of fields.entries()) field.value = texts[i];
		fields[0].dispatchEvent(new Event("input", { bubbles: true }));
		fields[0].dispatchEvent(new KeyboardEvent("keydown", { key: "Enter", bubbles: true }));
		const end = await until(() => tab.ariaBusy === "false", 5);
		return [end - start, document.getElementById("search-hit").textContent];
	},
};
