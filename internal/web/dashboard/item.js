// One item's page: its totals and its history.

import { get, Poller } from "./api.js";
import { colour, newChart } from "./chart.js";
import { element, find, setRows, setTexts } from "./dom.js";
import { day, hour, whole } from "./format.js";

/** @import {History, Ranking, Step} from "./api.js" */

/** @type {Record<string, {by: string, hours?: number}>} */
const ranges = {
  "48h": { by: "hour", hours: 47 },
  "7d": { by: "hour", hours: 167 },
  "30d": { by: "day" },
  "1y": { by: "day", hours: 364 * 24 },
};
const hourLength = 3_600_000;

const poller = new Poller();
let name = { kind: "", item: "" };
/** @type {Step[]} */
let steps = [];
let label = day;

const bars = uPlot.paths.bars?.({ size: [0.78, 48] });
const chart = newChart("#history-chart", {
  // Views are drawn over hits, and what shows above them is the repeats.
  series: ["repeats", "views"].map((outcome) => ({ paths: bars, fill: colour(outcome), width: 0 })),
  xRange: (_chart, first, last) => [first - 0.5, last + 0.5],
  xAxis: {
    space: 96,
    incrs: [1, 2, 3, 6, 12, 24, 48, 96, 192],
    values: (_chart, ticks) => ticks.map((tick) => (steps[tick] ? label(steps[tick].start) : "")),
  },
  onPoint: showStep,
});

/** @param {string} kind @param {string} item */
export function openItem(kind, item) {
  name = { kind, item };
  setTexts({ "#item-name": item, "#item-kind": kind, "#item-views": "", "#item-hits": "" });
  showHistory({ by: "day", timezone: "", history: [] });
  follow();
}

export const closeItem = () => poller.stop();

function follow() {
  const { by, hours } = ranges[find("#ranges :checked", HTMLInputElement).value] ?? { by: "day" };
  poller.start(
    async (signal) => {
      // A whole hour, so that everyone who watches this item shares one query.
      const from = hours ? new Date((Math.floor(Date.now() / hourLength) - hours) * hourLength).toISOString() : "";
      /** @type {[Ranking, History]} */
      const [{ counts }, history] = await Promise.all([
        get("counts", name, signal),
        get("history", { ...name, by, from }, signal),
      ]);
      for (const { views, hits } of counts) setTexts({ "#item-views": whole(views), "#item-hits": whole(hits) });
      showHistory(history);
    },
    () => setTexts({ "#history-title": "The history could not be refreshed" }),
  );
}

/** @param {History} answer */
function showHistory({ by, timezone, history }) {
  steps = history;
  label = by === "hour" ? hour : day;
  const peak = steps.filter((step) => step.views > 0).sort((a, b) => b.views - a.views)[0];
  setTexts({
    "#history-title": timezone ? `By ${by}, in ${timezone}` : "History",
    "#range-views": timezone ? whole(steps.reduce((sum, step) => sum + step.views, 0)) : "",
    "#range-note": steps[0] ? `since ${label(steps[0].start)}` : "",
    "#peak-title": `Busiest ${by}`,
    "#peak-views": peak ? whole(peak.views) : "–",
    "#peak-note": peak ? label(peak.start) : "",
  });
  chart.setData([steps.map((_, i) => i), steps.map((step) => step.hits), steps.map((step) => step.views)]);
  showStep(chart.cursor.idx ?? null);
  setRows(
    "#steps",
    "#step-row",
    [...steps].reverse(),
    (step) => step.start,
    (row, step) =>
      setTexts({ ".start": label(step.start), ".views": whole(step.views), ".hits": whole(step.hits) }, row),
  );
}

/** @param {number | null} index the step under the pointer, or null for the latest */
function showStep(index) {
  const step = steps.at(index ?? -1);
  setTexts({
    "#step-start": step ? label(step.start) : "",
    "#step-views": step ? whole(step.views) : "",
    "#step-repeats": step ? whole(step.hits - step.views) : "",
  });
}

element("#ranges").addEventListener("change", follow);
