// node trace_processor.js FOLDER: runs the WebAssembly build of Perfetto's trace processor that
// FOLDER holds. Requests come from stdin, and replies go to stdout, as the bytes of its protocol.
/* eslint-env node */
"use strict";

const fs = require("fs");
const path = require("path");
const v8 = require("v8");
const vm = require("vm");

const read = (name) => fs.readFileSync(path.join(process.argv[2], name));
const replies = [];
const port = { postMessage: (bytes) => replies.push(bytes) };

// Small traces are done before optimised code would be.
v8.setFlagsFromString("--no-wasm-tier-up");
v8.setFlagsFromString("--wasm-lazy-compilation");

// It expects to be a web worker.
Object.assign(global, {
  self: global,
  location: { href: "" },
  importScripts() {},
  XMLHttpRequest: class {
    open() {}
    send() {
      this.response = read("trace_processor.wasm");
    }
  },
});
console.log = console.error;
vm.runInThisContext(read("engine_bundle.js").toString());
global.onmessage({ data: port });

// When nothing is left to do, it has started.
process.once("beforeExit", () => {
  port.onmessage({ data: fs.readFileSync(0) });
  process.stdout.write(Buffer.concat(replies));
});
