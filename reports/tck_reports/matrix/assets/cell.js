"use strict";
// The dialog that shows the evidence behind one cell. Each backend's evidence loads on first use.

const dialog = document.getElementById("cell");
const evidence = new Map();

/** Each file in evidence/ calls this with the reports on one backend, oldest first. */
function receiveEvidence(path, reports) {
  evidence.set(path, reports);
}

function loadEvidence(path) {
  return new Promise((resolve, reject) => {
    if (evidence.has(path)) return resolve(evidence.get(path));
    const script = el("script", { src: path });
    script.onload = () => (evidence.has(path) ? resolve(evidence.get(path)) : reject());
    script.onerror = reject;
    document.head.append(script);
  });
}

async function openCell(backend, requirement) {
  const cell = backend.cells[requirement.id];
  const body = el("div", { class: "body" }, "Loading the evidence…");
  const close = el("button", { type: "button", autofocus: "" }, "Close");
  close.onclick = () => dialog.close();
  const title = el("h2", { id: "cell-title" }, `${requirement.id} on ${backend.name}`);
  dialog.replaceChildren(el("header", {}, title, close), body);
  if (!dialog.open) dialog.showModal();

  const path = data.evidencePaths[data.backends.indexOf(backend)];
  const reports = await loadEvidence(path).catch(() => null);
  if (!reports) return body.replaceChildren(`${path} is missing from this copy of the site.`);
  const isIt = (result) => result.id === requirement.id;
  const report = reports.findLast((candidate) => candidate.results.some(isIt));
  body.replaceChildren(...describe(cell, report.results.find(isIt), report).filter(Boolean));
}

function describe(cell, result, report) {
  const words = result.words.map((word, place) => [
    place > 0 && " › ",
    word === cell.word ? el("strong", {}, word) : word,
  ]);
  const hasDetails = Object.keys(result.details).length > 0;
  const link = el("button", { type: "button" }, "Copy a link to this cell");
  return [
    el("p", { class: "statement" }, result.statement),
    el(
      "p",
      {},
      el("span", { class: `chip ${cell.outcome} ${cell.evidence}` }, symbol(cell.outcome), cell.word),
      cell.word !== cell.outcome && [" ", el("strong", {}, `${cell.outcome}.`)],
      ` ${data.outcomes[cell.outcome]}`,
      cell.documented && el("strong", {}, " This behaviour is documented."),
    ),
    facts({
      "Witness saw": result.witnessed,
      Claim: claim(result.claimed),
      "Backend reported": result.reported,
      Control: result.control ?? "None recorded.",
      Evidence: `${cell.evidence}. ${data.grades[cell.evidence]}`,
      "Words, best first": words,
      Measured: `${cell.date}, on version ${report.backend.version ?? "unknown"}`,
    }),
    el("h3", {}, "Replay"),
    replay(result.replay),
    hasDetails && el("details", {}, el("summary", {}, "Details"), detail(result.details)),
    el("h3", {}, "Timeline"),
    ...timeline(result.transcript),
    el("details", {}, el("summary", {}, "About this run"), aboutRun(result, report)),
    el("p", {}, copies(link, location.href), " ", el("a", { href: "#dispute" }, "Dispute it")),
  ];
}

function facts(entries) {
  const given = Object.entries(entries).filter(([, value]) => value);
  return el("dl", {}, given.map(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]));
}

function claim(claimed) {
  if (!claimed) return "Nobody promises anything here.";
  const isLink = /^https?:\/\//.test(claimed.source);
  const source = isLink
    ? el("a", { href: claimed.source, rel: "noreferrer" }, claimed.source)
    : claimed.source;
  return [el("strong", {}, claimed.word), ", according to ", source, ". ", claimed.note];
}

function detail(value) {
  if (value === null || typeof value !== "object") return el("code", {}, String(value));
  if (Array.isArray(value)) return el("ol", {}, value.map((item) => el("li", {}, detail(item))));
  return facts(Object.fromEntries(Object.entries(value).map(([key, item]) => [key, detail(item)])));
}

function replay(command) {
  const button = copies(el("button", { type: "button" }, "Copy"), printable(command));
  return el("div", { class: "replay" }, el("code", {}, command), button);
}

function copies(button, text) {
  button.hidden = !navigator.clipboard;
  button.onclick = () =>
    navigator.clipboard.writeText(text).then(
      () => (button.textContent = "Copied"),
      () => (button.textContent = "Could not copy"),
    );
  return button;
}

function timeline(transcript) {
  if (transcript.length === 0) return [el("p", {}, "Nothing was recorded.")];
  const scenarios = [...new Set(transcript.map((entry) => entry.scenario))];
  const line = (entry) =>
    el(
      "li",
      { class: entry.source },
      el("span", {}, `${Number(entry.at_s).toFixed(2)} s`),
      el("span", {}, entry.source),
      el("code", {}, entry.text),
    );
  return scenarios.flatMap((scenario) => [
    el("h4", {}, scenario),
    el("ol", { class: "timeline" }, transcript.filter((e) => e.scenario === scenario).map(line)),
  ]);
}

function aboutRun(result, report) {
  const lines = (texts) => texts.length > 0 && el("code", {}, texts.join("\n"));
  return facts({
    Requirement: `${result.level}, revision ${result.revision}`,
    Kit: report.kit_version,
    "Runtime version": report.backend.runtime_version,
    Model: report.model,
    Platform: report.platform,
    Isolation: report.isolation,
    Command: report.command.length > 0 && el("code", {}, report.command.join(" ")),
    "Forced by the kit": lines(report.overrides),
    Digests: lines(Object.entries(report.digests).map((pair) => pair.join(" "))),
    Problem: report.problem,
  });
}

dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
