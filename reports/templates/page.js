// A click on a heading sorts by that column: numbers from the largest, text from A. A second click reverses it.
for (const heading of document.querySelectorAll("table.sortable th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const isNumber = heading.classList.contains("n");
    const before = heading.getAttribute("aria-sort");
    const ascends = before ? before === "descending" : !isNumber || heading.cellIndex === 0;
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascends ? "ascending" : "descending");

    const keyOf = (cell) => isNumber ? Number(cell.dataset.key ?? -1) : cell.textContent;
    const compare = isNumber ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
    const rows = Array.from(body.rows, (row) => [keyOf(row.cells[heading.cellIndex]), row]);
    rows.sort(([a], [b]) => ascends ? compare(a, b) : compare(b, a));
    // Taking rows out of a laid-out table one by one is quadratic.
    body.replaceChildren();
    for (const [, row] of rows) body.append(row);
  });
}
