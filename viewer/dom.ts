// SPDX-License-Identifier: BSD-3-Clause
// Text from a trace reaches the document only as text nodes, never as markup.
import { css, type Paint } from "./palette";

export function byId<T extends HTMLElement = HTMLElement>(id: string): T {
	return document.getElementById(id) as T;
}

export function make(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
	const element = document.createElement(tag);
	if (className) element.className = className;
	element.append(...children);
	return element;
}

/** Spares the browser a new layout where the text is the same. */
export function setText(element: HTMLElement, text: string): void {
	if (element.textContent !== text) element.textContent = text;
}

/** `label` names a button whose face is a symbol, or says more than its face. */
export function button(
	face: Node | string,
	onClick: (event: MouseEvent) => void,
	label?: string,
): HTMLButtonElement {
	const element = make("button", "", face) as HTMLButtonElement;
	element.type = "button";
	element.addEventListener("click", onClick);
	if (label) {
		element.title = label;
		element.setAttribute("aria-label", label);
	}
	return element;
}

export function swatch({ color, stripes, shades }: Paint): HTMLElement {
	const element = make("span", "swatch");
	element.style.backgroundColor = css(color);
	if (stripes !== undefined) {
		element.style.backgroundImage = `repeating-linear-gradient(135deg, ${css(stripes)} 0 2px, #0000 0 5px)`;
	}
	if (shades) {
		const stops = shades.map((shade, i) => `${css(shade)} 0 ${(100 * (i + 1)) / shades.length}%`);
		element.style.backgroundImage = `linear-gradient(90deg, ${stops.join(", ")})`;
		element.classList.add("shades");
	}
	return element;
}

export type Fact = [term: string, value: string];

export function factElements(facts: Fact[]): HTMLElement[] {
	return facts.map(([term, value]) => make("div", "", make("dt", "", term), make("dd", "", value)));
}
