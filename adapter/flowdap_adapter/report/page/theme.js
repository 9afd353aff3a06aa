// Light and dark. The colours are in base.css; a canvas needs them as plain values.

const UDF_COLOURS = 7;
const FAINT = 0.22;

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

function systemTheme() {
  const editors = document.body.dataset.vscodeThemeKind;
  return (editors ? !editors.includes("light") : prefersDark.matches) ? "dark" : "light";
}

function setTheme(theme) {
  document.documentElement.dataset.theme = theme;
  update({ theme });
}

function followSystemTheme() {
  const follow = () => setTheme(systemTheme());
  prefersDark.addEventListener("change", follow);
  new MutationObserver(follow).observe(document.body, {
    attributeFilter: ["data-vscode-theme-kind"],
  });
  follow();
}

const css = (name) => `var(--${name})`;
const paint = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
