// The address says what is shown, so that links, reloads and the back button all work.

function bringIntoView(id) {
  const { top } = byId(id).getBoundingClientRect();
  if (top < 0 || top > innerHeight / 3) byId(id).scrollIntoView();
}

function follow() {
  const address = new URLSearchParams(location.hash.slice(1));
  const read = (name) => (address.has(name) ? Number(address.get(name)) : undefined);
  if (study.grids[read("grid")]) {
    showGrid(read("grid"), read("cell"));
    bringIntoView("grids");
  } else if (study.queries[read("query")]) {
    showQuery(read("query"), read("plan"));
    bringIntoView("plan-detail");
  }
}

if (study.grids.length) showGrid(0);
if (study.queries.length) showQuery(study.overviews[0].queries[0]);
follow();
addEventListener("hashchange", follow);
// A link to the address already shown raises no event, but the reader may have scrolled away.
addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash === location.hash) follow();
});
