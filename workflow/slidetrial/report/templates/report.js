// Every cell was computed and formatted beforehand, so the slider agrees with the tables.
for (const figure of document.querySelectorAll(".slider")) {
  const steps = JSON.parse(figure.dataset.steps);
  const input = figure.querySelector("input");
  const show = () => {
    const step = steps[input.value];
    figure.querySelector("output").textContent = step.prevalence;
    const cells = step.rows.flat();
    figure.querySelectorAll("td").forEach((cell, index) => (cell.textContent = cells[index]));
  };
  input.addEventListener("input", show);
  show();
}
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((d) => (d.open = true)));
