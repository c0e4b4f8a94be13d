// SPDX-License-Identifier: BSD-3-Clause
// Tries a pattern on every name. A worker does that, since nothing else can be stopped midway.

const PATIENCE_MS = 3000;
const PATIENCE_MS_PER_NAME = 0.01;

/** It gets the names once. For each pattern it answers as it starts, and then with the matches. */
const WORKER_SOURCE = `let names;
onmessage = ({ data }) => {
	if (Array.isArray(data)) return (names = data);
	postMessage(names.length);
	postMessage(Uint8Array.from(names, (texts) => texts.some((text) => data.test(text))));
};`;

/** What the user typed is at fault. */
export class BadSearch extends Error {}

export function parsePattern(text: string): RegExp {
	try {
		return new RegExp(text, "i");
	} catch (error) {
		const fault = String(error).split(": ").pop();
		throw new BadSearch(
			`This is no regular expression: ${fault}. To find any of ( ) [ ] * + ? \\ itself, put \\ before it.`,
		);
	}
}

export class Matcher {
	private worker?: Worker;
	private abandon?: () => void;

	constructor(private readonly texts: () => string[][]) {}

	/** 1 for each name that matches. Undefined if a later pattern took this one's place. */
	match(pattern: RegExp): Promise<Uint8Array | undefined> {
		this.abandon?.();
		const worker = this.worker ?? this.startWorker();
		return new Promise((resolve, reject) => {
			let timer: number | undefined;
			const end = (keepsWorker: boolean): void => {
				clearTimeout(timer);
				this.abandon = undefined;
				this.worker = keepsWorker ? worker : undefined;
				if (!keepsWorker) worker.terminate();
			};
			const refuse = (why: string): void => {
				end(false);
				reject(new BadSearch(why));
			};
			this.abandon = (): void => {
				end(false);
				resolve(undefined);
			};
			worker.onerror = (event): void => {
				event.preventDefault();
				refuse(`This browser could not try the pattern: ${event.message ?? "no worker started"}.`);
			};
			worker.onmessage = ({ data }: MessageEvent<Uint8Array | number>): void => {
				if (typeof data === "number") {
					const why =
						"This pattern takes too long, and was stopped. Avoid repeats of repeats, as in (a+)+.";
					timer = setTimeout(() => refuse(why), PATIENCE_MS + data * PATIENCE_MS_PER_NAME);
				} else {
					end(true);
					resolve(data);
				}
			};
			worker.postMessage(pattern);
		});
	}

	private startWorker(): Worker {
		const address = URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" }));
		const worker = new Worker(address);
		URL.revokeObjectURL(address);
		worker.postMessage(this.texts());
		return worker;
	}
}
