// Measures the rendered page, for browser_test.go.
(() => {
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];

  const luminance = colour => {
    const [r, g, b] = colour.match(/[\d.]+/g).map(v => v / 255)
      .map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = element => {
    if (element.matches(".heat [class^=on]")) return getComputedStyle(element.previousElementSibling).fill;
    if (element.ownerSVGElement) return getComputedStyle(element.ownerSVGElement.querySelector("path")).fill;
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const contrast = element => {
    const style = getComputedStyle(element);
    const [a, b] = [element.ownerSVGElement ? style.fill : style.color, behind(element)].map(luminance);
    return (Math.max(a, b) + 0.05) / (Math.min(a, b) + 0.05);
  };
  const hasText = element => [...element.childNodes].some(n => n.nodeType === Node.TEXT_NODE && n.data.trim());

  const collisions = [], clipped = [];
  for (const svg of all("svg")) {
    const frame = svg.getBoundingClientRect();
    // A sloping label's bounding box says little about what it covers.
    const labels = all("text", svg).filter(t => Math.abs(t.getCTM().b) < 1e-6)
      .map(t => ({ text: t.textContent, box: t.getBoundingClientRect() }));
    labels.forEach(({ text, box: a }, i) => {
      if (a.left < frame.left || a.right > frame.right || a.top < frame.top || a.bottom > frame.bottom) clipped.push(text);
      for (const { text: other, box: b } of labels.slice(0, i)) {
        if (a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1) collisions.push(`${text} / ${other}`);
      }
    });
  }

  return {
    Text: document.body.innerText,
    Background: getComputedStyle(document.body).backgroundColor,
    Charts: all(".chart svg").filter(svg => svg.checkVisibility() && svg.getBoundingClientRect().height > 400).length,
    Foreign: all("script:not([type=module]), img").length,
    Overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    Illegible: all("body *").filter(e => hasText(e) && !e.matches("title") && contrast(e) < 4.5).map(e => e.textContent).slice(0, 10),
    Collisions: collisions,
    Clipped: clipped,
  };
})()
