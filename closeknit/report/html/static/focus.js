// A redraw replaces controls, and the reader's place among them must outlive it.

const CONTROLS = "button:not([tabindex='-1']), input, select, summary, [tabindex='0'], h3[tabindex]";

/** Gives a function that, if the focus has been dropped since, puts it on the same control or one near it. */
export function markFocus() {
  const was = document.activeElement;
  const homes = [];
  for (let home = was?.parentElement; home && was !== document.body; home = home.parentElement)
    homes.push(home);
  return () => {
    if (!homes.length || (document.activeElement !== document.body && isShown(document.activeElement)))
      return;
    const around = homes.map((home) => [...home.querySelectorAll(CONTROLS)].filter(isShown));
    const near = around.find((controls) => controls.length) ?? [];
    const twin = near.find((control) => control === was) ?? near.find((one) => nameOf(one) === nameOf(was));
    (twin ?? near[0])?.focus({ preventScroll: true });
  };
}

export function keepingFocus(redraw) {
  const restore = markFocus();
  redraw();
  restore();
}

function isShown(element) {
  return element.getClientRects().length > 0;
}

function nameOf(control) {
  return `${control.localName} ${control.getAttribute("aria-label") ?? (control.labels?.[0] ?? control).textContent}`;
}
