"use strict";

// A fraction, a matrix or a table cannot wrap, so one that is too wide is set smaller.
function fitToPage() {
  const groups = [
    ...[...document.querySelectorAll(".equation")].map((line) => [...line.querySelectorAll("math")]),
    ...[...document.querySelectorAll("p math, li math, table")].map((element) => [element]),
  ];
  for (const element of groups.flat()) element.style.zoom = "";
  const scales = groups.map((group) => Math.min(...group.map(shareThatFits)));
  groups.forEach((group, k) => {
    if (scales[k] < 0.999) for (const element of group) element.style.zoom = 0.98 * scales[k];
  });
}

function shareThatFits(element) {
  const holder = element.parentElement.closest(".left, .right, .table, p, li");
  const block = holder.clientWidth ? holder : holder.parentElement;
  const style = getComputedStyle(block);
  const room = block.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
  const width = element.getBoundingClientRect().width;
  if (!width || room <= 0) return 1;
  // A table can scroll instead of becoming too small to read.
  return Math.max(room / width, element.tagName === "TABLE" ? 0.72 : 0);
}

document.fonts.ready.then(fitToPage);
addEventListener("resize", fitToPage);
addEventListener("toggle", fitToPage, true);
addEventListener("beforeprint", () => {
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  fitToPage();
});
