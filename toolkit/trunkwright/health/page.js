// Filters the grid and the tables by job and by test.
const grid = document.querySelector("#grid table");
const listed = [...document.querySelectorAll(".list [data-job], .list [data-test]")];
const [job, test] = ["job", "test"].map((id) => document.getElementById(id));

function matches(text, box) {
  return text.toLowerCase().includes(box.value.trim().toLowerCase());
}

function filterGrid() {
  const [head, ...rows] = [...grid.rows].map((row) => [...row.cells].slice(1));
  const hasTest = (cell) => matches(cell.dataset.test ?? "", test);
  const columns = head.map(
    (cell, i) => matches(cell.title, job) && rows.some((row) => hasTest(row[i])),
  );
  for (const row of [head, ...rows]) {
    row.forEach((cell, i) => cell.toggleAttribute("hidden", !columns[i]));
  }
  const shown = rows.filter((row) => {
    const isShown = row.some((cell, i) => columns[i] && hasTest(cell));
    row[0].parentElement.hidden = !isShown;
    return isShown;
  });
  document.getElementById("shown").value =
    `${shown.length} of ${rows.length} commits, ` +
    `${columns.filter(Boolean).length} of ${columns.length} jobs`;
}

function filter() {
  for (const row of listed) {
    const fits = (text, box) => text === undefined || matches(text, box);
    row.hidden = !(fits(row.dataset.job, job) && fits(row.dataset.test, test));
  }
  if (grid) filterGrid();
}

const search = document.querySelector("search");
search.hidden = !grid && !listed.length;
search.addEventListener("input", filter);
