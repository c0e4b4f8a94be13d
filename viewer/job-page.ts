// SPDX-License-Identifier: BSD-3-Clause
// A job's page shows its heat map or, with "open" in its address, the timeline of one cell.
import type { App } from "./app";
import { byId } from "./dom";
import { Job, type JobManifest } from "./job";
import { JobMap } from "./job-map";
import { castOf, openTimeline } from "./job-timeline";
import type { TileSource } from "./source";

export interface JobTimeline {
	source: TileSource;
	install(app: App): void;
}

function fieldsOf(text: string): URLSearchParams {
	return new URLSearchParams(text.replace(/^#/, ""));
}

/** The viewer cannot be taken down, so a change of what is open loads the page anew. */
function reloadOnChange(open: string | null): void {
	window.addEventListener("hashchange", () => {
		const fields = fieldsOf(location.hash);
		const names = [...fields.keys()];
		const isOnlyTime = names.length && names.every((name) => name === "from" || name === "to");
		if (!isOnlyTime && fields.get("open") !== open) location.reload();
	});
}

/** Undefined if it has shown the heat map. `saved` is the address of a saved copy. */
export async function openJob(
	manifest: JobManifest,
	read: TileSource["read"],
	saved: string,
): Promise<JobTimeline | undefined> {
	const job = new Job(manifest, await read(0));
	const opening = manifest.opening ? `open=${job.placeText(manifest.opening)}` : "";
	const open = fieldsOf(location.hash || saved || opening).get("open");
	const place = job.placeIn(open);
	const cast = place && castOf(job, place);
	if (!place || !cast) {
		if (place) history.replaceState(null, "", `#at=${open}`);
		reloadOnChange(null);
		new JobMap(job);
		return undefined;
	}
	reloadOnChange(open);
	return {
		source: await openTimeline(job, place, cast, read),
		install({ address, commands }): void {
			const toMap = (): void => {
				const theme = fieldsOf(address.text()).get("theme");
				address.stop();
				location.hash = `at=${open}${theme ? `&theme=${theme}` : ""}`;
			};
			byId("to-map").hidden = false;
			byId("zoom-trigger").textContent = "Back to the step";
			address.keep("open", { get: () => job.placeText(place) });
			commands.add({ keys: ["h"], title: "Go to the heat map", button: "to-map", run: toMap });
		},
	};
}
