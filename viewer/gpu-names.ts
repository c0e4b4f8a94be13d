// SPDX-License-Identifier: BSD-3-Clause
// The GPU's things in words.
import { count, onHost, printable } from "./format";
import type { Caller, Device, Gpu, Process, Stream, Work } from "./gpu-source";
import type { Label, Manifest } from "./source";

const SHORT_NAME_LENGTH = 120;
const FULL_NAME_LENGTH = 700;

function bounded(text: string, length: number): string {
	const characters = [...printable(text)];
	return `${characters.slice(0, length).join("")}${characters.length > length ? "…" : ""}`;
}

export function fullName(name: string): string {
	return bounded(name, FULL_NAME_LENGTH);
}

/** "void a::f<b::T>(int)" gives "f<T>". What is no C++ function stays as it is. */
export function shortName(name: string): string {
	const text = name.replaceAll("(anonymous namespace)::", "");
	let start = 0;
	let end = 0;
	for (let depth = 0; end < text.length; end++) {
		const character = text[end];
		if (character === "(" && !depth && text[end - 1] !== " ") break;
		if ("<([{".includes(character)) depth++;
		else if (">)]}".includes(character)) depth--;
		else if (character === " " && !depth) start = end + 1;
	}
	const isFunction = start < end && (end < text.length || text.startsWith("void "));
	const bare = isFunction ? text.slice(start, end).replace(/\b\w+::/g, "") : name;
	// CUTLASS has one name for every kernel, and says the rest in its argument.
	const telling = bare.replace(/^(?:Kernel2?|device_kernel)<(.+?) ?>$/, "$1");
	return bounded(telling.replace(/> (?=>)/g, ">"), SHORT_NAME_LENGTH) || "unnamed";
}

const shortNames = new WeakMap<Work, string>();

export function workTitle(work: Work): string {
	const title = shortNames.get(work) ?? shortName(work.name);
	shortNames.set(work, title);
	return title;
}

/** By the number that tiles give it. */
export function workOf(gpu: Gpu, who: number): Work | undefined {
	return who ? gpu.works[who - 1] : undefined;
}

/** The texts for a call or run, longest first. The last may be cut to fit. */
export function spanTitles(label: Label, work: Work | undefined): string[] {
	const name = work && workTitle(work);
	if (label.gpu === "call") {
		const api = bounded(label.name, SHORT_NAME_LENGTH) || "unnamed call";
		return [name ? `${api}: ${name}` : api];
	}
	if (!label.group && !label.unfinished) return [name ?? "unnamed"];
	const state = label.unfinished ? "not seen to finish" : "not timed";
	return name ? [`${name} (${state})`, name] : [`launches ${state}`, state];
}

export function deviceModel({ model }: Device): string {
	return printable(model) || "unknown model";
}

export function deviceTitle(device: Device): string {
	return `GPU ${device.number} (${deviceModel(device)})`;
}

/** "2 × A100, 1 × H100". */
export function deviceModels(devices: Device[]): string {
	const models = devices.map(deviceModel);
	return [...new Set(models)]
		.map((model) => `${count(models.filter((other) => other === model).length)} × ${model}`)
		.join(", ");
}

export function streamTitle(gpu: Gpu, stream: Stream): string {
	return `GPU ${gpu.devices[stream.device].number} stream ${stream.id}`;
}

export function processTag({ rank, pid }: Process): string {
	return rank === undefined ? `pid ${pid}` : `rank ${rank}`;
}

export function processTitle(process: Process): string {
	const { name, pid, rank } = process;
	const own = `${printable(name) || "process"} (${pid})${onHost(process)}`;
	return rank === undefined ? own : `rank ${rank}, ${own}`;
}

export function callerTitle({ threads }: Manifest, { who, tid }: Caller): string {
	const name = who ? threads[who - 1].name : undefined;
	return name === undefined ? `thread ${tid}` : `${printable(name)} (${tid})`;
}
