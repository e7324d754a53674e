"use strict";

// A fraction, a matrix or a table cannot wrap, so one that is too wide is set smaller.
function fitToPage() {
  const whole = [...document.querySelectorAll("p math, li math, .equation math, table")];
  for (const element of whole) element.style.zoom = "";
  const scales = whole.map((element) => {
    const holder = element.parentElement.closest(".left, .right, .equation, .table, p, li");
    const block = holder.clientWidth ? holder : holder.parentElement;
    const style = getComputedStyle(block);
    const room = block.clientWidth - parseFloat(style.paddingLeft) - parseFloat(style.paddingRight);
    return room / element.getBoundingClientRect().width;
  });
  whole.forEach((element, k) => {
    // A table can scroll instead of becoming too small to read.
    const least = element.tagName === "TABLE" ? 0.72 : 0;
    if (scales[k] > 0 && scales[k] < 0.999) element.style.zoom = Math.max(least, 0.98 * scales[k]);
  });
}

document.fonts.ready.then(fitToPage);
addEventListener("resize", fitToPage);
addEventListener("toggle", fitToPage, true);
addEventListener("beforeprint", () => {
  for (const fold of document.querySelectorAll("details")) fold.open = true;
  fitToPage();
});
