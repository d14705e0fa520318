// A report whose view is in the page.

import { pageData } from "./dom.js";
import { Report } from "./report.js";

new Report(document.getElementById("report")).show(pageData());
