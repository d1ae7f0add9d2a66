const SERIES = ["#58a6ff", "#ff7b72", "#e3b341", "#bc8cff", "#39c5cf", "#f778ba", "#a5d66f", "#c9a27e"];
const TIERS = ["#6fdc8c", "#e8e36b", "#ffa657", "#ff8fa3"];

export const INK = "#dde3ec";
export const FAINT_INK = "#93a0b4";
export const BORDER = "#ff9bf0";
export const GRID = "#222b38";

export const seriesColour = (index: number): string => SERIES[index % SERIES.length];
export const tierColour = (tier: number): string => TIERS[tier % TIERS.length];
