for (const link of document.querySelectorAll('a[href^="#grid="], a[href^="#query="]')) {
  link.href = addressOf(viewOf(link.hash));
}
follow();
addEventListener("popstate", follow);
addEventListener("hashchange", follow);
addEventListener("click", onClick);

// Paper cannot be unfolded.
let folded = [];
addEventListener("beforeprint", () => {
  folded.push(...document.querySelectorAll("details:not([open])"));
  for (const details of folded) details.open = true;
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
  folded = [];
});
