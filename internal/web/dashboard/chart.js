// Draws uPlot charts in the page's colours, at the size of their boxes.

import { element } from "./dom.js";
import { compact } from "./format.js";

/** @param {string} name a colour of theme.css @param {string} opacity in hex */
export const colour =
  (name, opacity = "") =>
  () =>
    getComputedStyle(document.body).getPropertyValue(`--${name}`) + opacity;

const wholeSteps = Array.from({ length: 16 }, (_, power) => [1, 2, 5].map((step) => step * 10 ** power)).flat();

/**
 * @param {string} selector
 * @param {{series: uPlot.Series[], xAxis: uPlot.Axis, xRange: uPlot.Scale.Range, onPoint?: (index: number | null) => void}} options
 */
export function newChart(selector, { series, xAxis, xRange, onPoint }) {
  const box = element(selector);
  const font = `11px ${getComputedStyle(document.body).fontFamily}`;
  const axis = { stroke: colour("muted"), font, ticks: { show: false }, incrs: wholeSteps };
  const grid = { stroke: colour("line"), width: 1 };
  /** @type {uPlot.Options} */
  const options = {
    width: 100,
    height: 100,
    padding: [8, 16, 0, 0],
    legend: { show: false },
    cursor: { show: Boolean(onPoint), y: false, points: { show: false }, drag: { x: false, y: false } },
    hooks: { setCursor: [(chart) => onPoint?.(chart.cursor.idx ?? null)] },
    scales: { x: { time: false, range: xRange }, y: { range: (_chart, _least, most) => [0, Math.max(most * 1.1, 4)] } },
    series: [{}, ...series.map((one) => ({ points: { show: false }, ...one }))],
    axes: [
      { ...axis, grid: { show: false }, size: 24, ...xAxis },
      { ...axis, grid, size: 44, values: (_chart, ticks) => ticks.map(compact) },
    ],
  };
  const chart = new uPlot(options, [[], ...series.map(() => [])], box);
  new ResizeObserver(() => {
    if (box.clientWidth > 0) chart.setSize({ width: box.clientWidth, height: box.clientHeight });
  }).observe(box);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => chart.redraw());
  return chart;
}
