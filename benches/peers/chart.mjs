// The gateways' figures as an SVG image.

const PANELS = [
  ["calls_per_s", "Calls a second, 32 in flight (more is better)"],
  ["cpu_us_per_call", "CPU a call, µs (less is better)"],
];

export function chart(gateways) {
  const rows = Object.entries(gateways);
  const height = 56 + 28 * rows.length;
  const names = rows.map(([name], row) => `<text x="186" y="${57 + 28 * row}" text-anchor="end">${name}</text>`);
  const panels = PANELS.map(([key, title], panel) => {
    const [left, most] = [196 + 330 * panel, Math.max(...rows.map(([, it]) => it[key]))];
    const bars = rows.map(([name, it], row) => {
      const [width, top] = [Math.round((250 * it[key]) / most), 43 + 28 * row];
      return `<rect x="${left}" y="${top}" width="${width}" height="19" rx="3" fill="${name.startsWith("gcs") ? "#4f5bd5" : "#a9b0c0"}"/>` +
        `<text x="${left + width + 6}" y="${top + 14}">${it[key].toLocaleString("en")}</text>`;
    });
    return [`<text x="${left}" y="28" font-weight="600">${title}</text>`, ...bars];
  });
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 850 ${height}" font-family="system-ui, sans-serif" font-size="13" fill="#191c26">
<rect width="850" height="${height}" rx="8" fill="#fff"/>
${[...names, ...panels.flat()].join("\n")}
</svg>
`;
}
