// A stand-in for H5P and its page. The recipe comes on stdin, and sees no `crypto`, as on plain HTTP.
const vm = require("node:vm");

const listeners = {};
const listen = (type, listener) => (listeners[type] = listener);
const requests = [];
vm.runInNewContext(require("node:fs").readFileSync(0, "utf8"), {
  H5P: { externalDispatcher: { on: listen } },
  document: { addEventListener: listen },
  fetch: (...request) => requests.push(request),
});

const statement = (verb, part, interactionType, result) => ({
  actor: { mbox: "mailto:ada@school.example", objectType: "Agent" },
  verb: { id: `http://adlnet.gov/expapi/verbs/${verb}` },
  object: {
    id: `https://lms.example/h5p/4?subContentId=${part}`,
    definition: { interactionType, extensions: { "http://h5p.org/x-api/h5p-subContentId": part } },
  },
  result,
});
const answer = (part, response, raw) =>
  statement("answered", part, "choice", { response, score: { min: 0, max: 1, raw } });
const set = (verb) => statement(verb, "set", "compound", { score: { min: 0, max: 9, raw: 2 } });

async function fire(statement, instance = {}) {
  listeners.xAPI.call(instance, { data: { statement } });
  for (const request of requests.splice(0)) {
    for (const _ of ["sent", "resent"]) {
      const reply = await fetch(...request);
      if (!reply.ok) throw new Error(await reply.text());
    }
  }
}
const leaf = (statement) => ({ statement });
const finish = (...children) =>
  fire(set("completed"), { getXAPIData: () => ({ statement: set("answered"), children }) });
const click = (name) =>
  listeners.click({ target: { closest: (names) => names.split(", ").includes(name) } });

(async () => {
  await fire(statement("interacted", "a", "choice"));
  await fire(answer("a", "0", 0));
  click(".h5p-question-try-again");
  await fire(answer("a", "2", 0));
  click(".h5p-question-show-solution");
  await fire(answer("a", "1", 1));

  const inner = { statement: set("answered"), children: [leaf(answer("c", "0", 0))] };
  const parts = [leaf(answer("a", "1", 1)), leaf(answer("b", "1", 1)), inner];
  await finish(...parts, leaf(answer("d", "[,]", 0)));
  click(".qs-solutionbutton");
  await finish(...parts, leaf(answer("d", "1", 1)));
})();
