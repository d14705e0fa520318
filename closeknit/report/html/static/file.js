// A report whose view is in the page. Its address holds the selected scenario, for a reload or a link.

import { pageData } from "./dom.js";
import { Report } from "./report.js";

const view = pageData();
const report = new Report(document.getElementById("report"), null, (at) => {
  report.open(at);
  // A notebook's frame has no address of its own.
  if (location.protocol !== "about:")
    location.replace(`#${new URLSearchParams({ scenario: view.cases[at].name })}`);
});

function named() {
  const name = new URLSearchParams(location.hash.slice(1)).get("scenario");
  const at = view.cases.findIndex((one) => one.name === name);
  return at < 0 ? undefined : at;
}

report.show(view, named());
addEventListener(
  "hashchange",
  () => (named() ?? report.position) !== report.position && report.open(named()),
);
