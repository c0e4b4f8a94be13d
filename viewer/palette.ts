// SPDX-License-Identifier: BSD-3-Clause
// How everything looks in the present theme. Colours are 0xrrggbb.
import { type ByTheme, KERNEL_COLORS, LOOK_TABLE } from "./look-table";

export const FONT = "11px system-ui, sans-serif";

export interface Look {
	title: string;
	meaning: string;
	color: number;
	/** For time that was not measured. */
	stripes?: number;
	/** For a category whose colour depends on the name. */
	shades?: number[];
	/** Its part of the legend, or "" if it has none. */
	group: string;
}

export type Paint = Pick<Look, "color" | "stripes" | "shades">;

export interface ArrowStyle {
	color: number;
	dashes: number[];
}

const INK: ByTheme = [0x1d2633, 0xe4e8ef];
const PAPER: ByTheme = [0xffffff, 0x13171d];
const SHADES_IN_LEGEND = 4;

// setTheme() fills these.
export const THEME = { ink: 0, faint: 0, rule: 0, paper: 0 };
export const LOOKS: Record<string, Look> = {};
export const WAKEUP_ARROW: ArrowStyle = { color: 0, dashes: [] };
export const LAUNCH_ARROW: ArrowStyle = { color: 0, dashes: [] };
export const WAIT_ARROW: ArrowStyle = { color: 0, dashes: [4, 2] };
export let KERNEL_SHADES: number[];
export let MARK_COLOR: number;
export let HANG_COLOR: number;
export let TRIGGER_COLOR: number;
export let PATH_COLOR: number;
export let BLANK_INK: number;
let isDark: boolean;

export function pick(colors: ByTheme): number {
	return colors[Number(isDark)];
}

export function setTheme(name: "light" | "dark"): void {
	isDark = name === "dark";
	THEME.ink = WAKEUP_ARROW.color = pick(INK);
	THEME.faint = pick([0x5b6678, 0x9aa5b5]);
	THEME.rule = pick([0xe3e7ed, 0x2b323d]);
	THEME.paper = pick(PAPER);
	LAUNCH_ARROW.color = pick([0x3a2a8c, 0xc3b8ff]);
	WAIT_ARROW.color = pick([0x9a3f00, 0xffb070]);
	MARK_COLOR = pick([0xb0156b, 0xf58ac4]);
	HANG_COLOR = pick([0xd11a1a, 0xff6b61]);
	TRIGGER_COLOR = pick([0xe8590c, 0xff8f45]);
	PATH_COLOR = pick([0x8f0060, 0xff9de0]);
	BLANK_INK = pick([0x8b95a3, 0x707b8a]);
	KERNEL_SHADES = KERNEL_COLORS.map(pick);
	for (const [group, entries] of Object.entries(LOOK_TABLE)) {
		for (const [category, { color, stripes, ...words }] of Object.entries(entries)) {
			const paint = { color: pick(color), stripes: stripes && pick(stripes) };
			LOOKS[category] = Object.assign(LOOKS[category] ?? {}, words, paint, { group });
		}
	}
	LOOKS.gpuKernel.shades = KERNEL_SHADES.slice(0, SHADES_IN_LEGEND);
}

setTheme("light");

export function paler(color: number): number {
	const channel = (shift: number): number =>
		Math.round(0.62 * ((color >> shift) & 255) + 0.38 * 255) << shift;
	return channel(16) | channel(8) | channel(0);
}

export function css(color: number): string {
	return `#${color.toString(16).padStart(6, "0")}`;
}

/** Dark ink or white, whichever has more contrast with it. */
export function inkOn(color: number): number {
	const light = (shift: number): number => (((color >> shift) & 255) / 255) ** 2.2;
	return 0.21 * light(16) + 0.72 * light(8) + 0.07 * light(0) < 0.2 ? PAPER[0] : PAPER[1];
}

const GOLDEN_ANGLE_TURNS = 0.381966;

/** Near the paper's, so as not to be taken for a category. Neighbours in rank differ most. */
export function threadColor(rank: number): number {
	// Lightness alternates too, for those who see few hues.
	const [middle, swing] = isDark ? [62 + 22 * (rank % 2), 26] : [220 - 22 * (rank % 2), 32];
	const channel = (phase: number): number =>
		Math.round(middle + swing * Math.cos(2 * Math.PI * (rank * GOLDEN_ANGLE_TURNS + phase)));
	return (channel(0.42) << 16) | (channel(0.75) << 8) | channel(0.08);
}
