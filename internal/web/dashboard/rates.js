// Events a second by outcome, from the differences between readings of the totals.

import { colour, newChart } from "./chart.js";
import { setTexts } from "./dom.js";
import { rate } from "./format.js";

/** @import {Outcomes, Status} from "./api.js" */

const outcomes = /** @type {const} */ (["rejects", "bots", "repeats", "views"]); // the last is drawn on top
const shownSeconds = 60;
const smoothingSeconds = 5; // totals move only at a flush, so one second's difference jumps about

/** @typedef {{at: number, revision: number, totals: Outcomes}} Reading */

/** @type {Reading[]} */
let readings = [];

const chart = newChart("#rate-chart", {
  series: outcomes.map((name) => ({ stroke: colour(name), fill: colour(name, "14"), width: 2 })),
  xRange: [-shownSeconds, 0],
  xAxis: { incrs: [15, 30], values: (_chart, ticks) => ticks.map((tick) => (tick ? `${-tick}s` : "now")) },
});

/** @param {Reading} last @param {keyof Outcomes} name */
function rateAt(last, name) {
  const earlier = readings.filter(({ at }) => at < last.at);
  const first = earlier.find(({ at }) => at >= last.at - smoothingSeconds - 0.5) ?? earlier.at(-1);
  // A replay takes back rejects, so a total can fall.
  return first ? Math.max(last.totals[name] - first.totals[name], 0) / (last.at - first.at) : null;
}

/** @param {Status} status */
export function showRates({ as_of, revision, totals }) {
  const latest = { at: Date.parse(as_of) / 1000, revision, totals };
  const oldest = latest.at - shownSeconds - 2 * smoothingSeconds;
  readings = [...readings.filter((old) => old.revision === revision && old.at > oldest && old.at < latest.at), latest];
  chart.setData([
    readings.map(({ at }) => at - latest.at),
    ...outcomes.map((name) => readings.map((reading) => rateAt(reading, name))),
  ]);
  /** @param {keyof Outcomes} name */
  const text = (name) => (readings.length > 1 ? rate(rateAt(latest, name) ?? 0) : "–");
  setTexts({ "#rate": text("records") });
  for (const name of outcomes) setTexts({ [`#rate-${name}`]: text(name) });
}
