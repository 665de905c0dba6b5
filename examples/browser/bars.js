// Fills a list with a bar, a number and a label for each [label, share].
export function showBars(list, rows) {
  const items = rows.map(([label, share]) => {
    const item = document.createElement("li");
    const bar = Object.assign(document.createElement("progress"), { value: share });
    const number = Object.assign(document.createElement("data"), {
      value: share,
      textContent: share.toFixed(2),
    });
    item.append(bar, number, Object.assign(document.createElement("span"), { textContent: label }));
    return item;
  });
  list.replaceChildren(...items);
}
