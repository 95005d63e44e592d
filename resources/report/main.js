for (const link of document.querySelectorAll('a[href^="#grid="], a[href^="#query="]')) {
  link.href = addressOf(viewOf(link.hash));
}
follow();
addEventListener("popstate", follow);
addEventListener("hashchange", follow);
addEventListener("click", onClick);
