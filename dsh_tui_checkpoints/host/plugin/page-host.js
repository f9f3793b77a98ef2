// What the host lends to the page's modules. `connect` fills these in before anything is drawn.

/** @typedef {(key: keyof typeof import('./page-words.js').WORDS.en, fields?: object) => string} Translate */

/**
 * @typedef {object} React The part of the host's React that is used here.
 * @property {unknown} Fragment
 * @property {(effect: () => unknown, keys?: unknown[]) => void} useEffect
 * @property {(effect: () => unknown, keys?: unknown[]) => void} useLayoutEffect
 * @property {<T>(make: () => T, keys: unknown[]) => T} useMemo
 * @property {<T>(initial: T) => { current: T }} useRef
 * @property {<T>(initial: T) => [T, (next: T | ((old: T) => T)) => void]} useState
 */

/** @type {React} */
export let React
/** @type {Function} React's `createElement`. */
export let h
/** @type {any} The host's components: Modal, Button and so on. */
export let ui
/** @type {any} The plugin's context, which leads to the host's services. */
export let host

export function connect(ctx, require) {
  host = ctx
  React = require('react')
  h = require('react').createElement
  ui = require('@deepseek-ai/dsh-client-ui-primitives')
}
