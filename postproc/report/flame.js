// SPDX-License-Identifier: BSD-3-Clause
// Zoom and search for the flame graphs of flame_svg.c. Names are read from the boxes, as text.
const HINT = "Click a box to zoom in. Escape zooms out, and / searches.";
const search = document.getElementById("search");
const found = document.getElementById("found");
const detail = document.getElementById("detail");
const boxes = Array.from(document.querySelectorAll(".box"), (element) => ({
	element,
	name: element.querySelector("text").textContent,
	row: Number(element.dataset.row),
	start: Number(element.dataset.start),
	ns: Number(element.dataset.ns),
})).sort((a, b) => a.start - b.start || a.row - b.row);
const all = boxes[0];

function zoom(focus) {
	for (const { element, row, start, ns } of boxes) {
		const left = Math.max(start, focus.start);
		const right = Math.min(start + ns, focus.start + focus.ns);
		element.style.display = left < right ? "" : "none";
		if (left >= right) continue;
		element.classList.toggle("outer", row < focus.row);
		element.setAttribute("x", `${(100 * (left - focus.start)) / focus.ns}%`);
		element.setAttribute("width", `${(100 * (right - left)) / focus.ns}%`);
	}
}

// What is no regular expression, such as "f(int", is looked for as it is.
function matcher(text) {
	try {
		const pattern = new RegExp(text, "i");
		return (name) => name.includes(text) || pattern.test(name);
	} catch {
		return (name) => name.includes(text);
	}
}

function highlight() {
	const matches = matcher(search.value);
	let matched = 0;
	let covered = 0;
	for (const box of boxes) {
		const hit = search.value !== "" && box !== all && matches(box.name);
		box.element.classList.toggle("hit", hit);
		if (!hit || box.start < covered) continue;
		matched += box.ns;
		covered = box.start + box.ns;
	}
	found.textContent = search.value && `${((100 * matched) / (all.ns || 1)).toFixed(1)}% matches`;
}

for (const box of boxes) {
	box.element.addEventListener("click", () => zoom(box));
	box.element.addEventListener("mouseenter", () => {
		detail.textContent = box.element.querySelector("title").textContent;
	});
	box.element.addEventListener("mouseleave", () => {
		detail.textContent = HINT;
	});
}
search.addEventListener("input", highlight);
document.addEventListener("keydown", (event) => {
	if (event.key === "Escape") {
		zoom(all);
	} else if (event.key === "/" && document.activeElement !== search) {
		event.preventDefault();
		search.focus();
	}
});
detail.textContent = HINT;
