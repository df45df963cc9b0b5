// The state that the browser holds for the page: the theme, the address and the passing time.
import { useEffect, useLayoutEffect, useMemo, useState } from "preact/hooks";
import { linkTo, type View, viewOf } from "./address.ts";

export type Theme = "light" | "dark";

const THEME_KEY = "fuzzyscale-theme";
const prefersDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (prefersDark.matches ? "dark" : "light");

function useListened<Value>(source: EventTarget, event: string, read: () => Value): Value {
  const [value, setValue] = useState(read);
  useLayoutEffect(() => {
    const update = (): void => setValue(read());
    source.addEventListener(event, update);
    return () => source.removeEventListener(event, update);
  }, [source, event, read]);
  return value;
}

/** A browser that forbids storage throws at the first touch. The choice then lasts as long as the page. */
function withStorage<Result>(use: (storage: Storage) => Result): Result | null {
  try {
    return use(localStorage);
  } catch {
    return null;
  }
}

/** The system's theme, until the reader chooses the other. Choosing it again goes back to following the system. */
export function useTheme(): [Theme, (theme: Theme) => void] {
  const system = useListened(prefersDark, "change", systemTheme);
  const [chosen, setChosen] = useState(() => withStorage((storage) => storage.getItem(THEME_KEY)));
  const theme = chosen === "light" || chosen === "dark" ? chosen : system;
  // Set while rendering, because the charts read their colours before any effect of a parent has run.
  document.documentElement.dataset.theme = theme;
  function choose(wanted: Theme): void {
    setChosen(wanted === system ? null : wanted);
    withStorage((storage) => (wanted === system ? storage.removeItem(THEME_KEY) : storage.setItem(THEME_KEY, wanted)));
  }
  return [theme, choose];
}

const readFragment = (): string => location.hash;

export function useView(): View {
  const fragment = useListened(window, "hashchange", readFragment);
  return useMemo(() => viewOf(fragment), [fragment]);
}

/** Changes the view, as a step that Back undoes, or as a part of the last step. */
export function navigate(changes: Partial<View>, method: "pushState" | "replaceState" = "pushState"): void {
  const link = linkTo({ ...viewOf(location.hash), ...changes });
  if (link === location.hash) return;
  history[method](null, "", link);
  window.dispatchEvent(new Event("hashchange"));
}

/** `performance.now`, with a new rendering each second. */
export function useNow(): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = window.setInterval(() => setTick((tick) => tick + 1), 1000);
    return () => window.clearInterval(timer);
  }, []);
  return performance.now();
}
