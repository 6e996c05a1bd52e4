"use strict";
// The page's data, and the one way in which it becomes elements. No text is ever parsed as HTML.

const data = JSON.parse(document.getElementById("data").textContent);
const unsafe = new RegExp(data.unsafe, "gu");

/** Spell out control and bidirectional characters. */
function printable(text) {
  return String(text).replace(unsafe, (character) => {
    const hex = character.codePointAt(0).toString(16);
    return hex.length <= 2 ? `\\x${hex.padStart(2, "0")}` : `\\u${hex.padStart(4, "0")}`;
  });
}

/** An element. Children may be nested in arrays, and those that are false or empty are left out. */
function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, printable(value));
  }
  for (const child of children.flat(Infinity).filter(Boolean)) {
    element.append(child instanceof Node ? child : printable(child));
  }
  return element;
}

function symbol(outcome) {
  return el("span", { "aria-hidden": "true" }, data.symbols[outcome], "\u00a0");
}

function counted(number, noun) {
  return `${number} ${noun}${number === 1 ? "" : "s"}`;
}
