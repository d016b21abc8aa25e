// What is wrong with the page as it is laid out, and the files that it links to.
(() => {
  const problems = [];
  const links = Array.from(document.querySelectorAll("a"), (link) => link.getAttribute("href"));
  for (const link of links.filter((link) => link.startsWith("#"))) {
    if (!document.getElementById(link.slice(1))) problems.push(`${link} leads nowhere`);
  }
  const ids = Array.from(document.querySelectorAll("[id]"), (element) => element.id);
  if (new Set(ids).size < ids.length) problems.push("an id is used twice");
  if (document.scripts.length !== 1) problems.push("the input has added a script");
  const { scrollWidth, clientWidth } = document.documentElement;
  if (scrollWidth > clientWidth) problems.push("the page is wider than the window");

  for (const svg of document.querySelectorAll("svg")) {
    const frame = svg.getBoundingClientRect();
    const texts = Array.from(svg.querySelectorAll("text"), (text) => [text.textContent.trim(), text.getBoundingClientRect()]);
    texts.filter(([words]) => words).forEach(([words, a], nth, all) => {
      if (a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom) {
        problems.push(`"${words}" is clipped`);
      }
      for (const [others, b] of all.slice(nth + 1)) {
        if (a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom) {
          problems.push(`"${words}" overlaps "${others}"`);
        }
      }
    });
  }
  return { problems, files: links.filter((link) => !link.startsWith("#")) };
})();
