// node lint-css.js FILE...: checks syntax, properties, values and custom properties, with CSSTree.
/* eslint-env node */
"use strict";

const css = require("css-tree");
const fs = require("fs");
const { dirname, join } = require("path");

/** The style sheets of a folder become one, so they share their custom properties. */
function definedBeside(path) {
  const sheets = fs.readdirSync(dirname(path)).filter((name) => name.endsWith(".css"));
  const text = sheets.map((name) => fs.readFileSync(join(dirname(path), name), "utf8")).join("");
  return text.match(/--[\w-]+(?=:)/g) || [];
}

for (const path of process.argv.slice(2)) {
  const complain = (line, words) => {
    console.error(`${path}:${line}: ${words}`);
    process.exitCode = 1;
  };
  const text = fs.readFileSync(path, "utf8");
  const onParseError = (error) => complain(error.line, error.message);
  const tree = css.parse(text, { positions: true, onParseError });
  const declarations = css.findAll(tree, (node) => node.type === "Declaration");
  // The script sets --part on the elements that use it.
  const defined = new Set(["--part", ...definedBeside(path)]);
  for (const { property, value, loc } of declarations) {
    const used = css.generate(value).match(/--[\w-]+/g) || [];
    // CSSTree cannot see through these functions.
    const checkable = !/\b(var|min|max)\(/.test(css.generate(value)) && !property.startsWith("--");
    const error = checkable
      ? css.lexer.matchProperty(property, value).error
      : !property.startsWith("--") && css.lexer.checkPropertyName(property);
    if (error) complain(loc.start.line, error.message);
    for (const name of used.filter((each) => !defined.has(each))) {
      complain(loc.start.line, `${name} is not defined`);
    }
  }
}
