// The report of a question, whose brief is in the page.

import { briefView } from "./brief.js";
import { fill, pageData } from "./dom.js";

const brief = pageData();
fill(document.getElementById("subject"), brief.question);
fill(document.getElementById("report"), briefView(brief));
