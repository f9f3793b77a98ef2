// The keyboard in the review dialog. The keys are the panel's, and act on the hunk that has the focus.
import { React } from './page-host.js'

/** @import { ReviewView } from './protocol.js' */

/**
 * @typedef {object} Landing Where the focus goes once the next view is drawn.
 * @property {string | null} [path] While this file is shown, the first open hunk `from` that index on gets it.
 * @property {number} [from]
 * @property {boolean} [last] The file's last hunk gets it if this is true, and its first if it is false.
 */

/** @type {(within: Element, selector: string) => HTMLElement[]} */
const all = (within, selector) => /** @type {HTMLElement[]} */ ([...within.querySelectorAll(selector)])

/**
 * Moves the focus to the next thing to review after each keep and reject, and to the first when the dialog opens.
 * @param {ReviewView | undefined} view
 * @param {boolean} waiting What is drawn is about to be replaced.
 */
export function useLanding(view, waiting) {
  const body = React.useRef(/** @type {HTMLElement | null} */ (null))
  const landing = React.useRef(/** @type {Landing | null} */ ({}))
  // An ordinary effect can run after the next key, and would use up that key's landing on the hunk that it settles.
  React.useLayoutEffect(() => {
    if (waiting || !view || !body.current || !landing.current) return
    const { path, from, last } = landing.current
    landing.current = null
    const hunks = all(body.current, '.cp-hunk')
    const start = path === view.shown?.file.path ? from : 0
    const open = [...hunks.slice(start), ...hunks].find(hunk => 'open' in hunk.dataset)
    const target = last === undefined ? (open ?? hunks[start ?? 0] ?? hunks[0]) : hunks.at(last ? -1 : 0)
    ;(target ?? /** @type {HTMLElement} */ (body.current.closest('[role=dialog]'))).focus()
  })
  /** @param {Landing} where */
  const land = where => void (landing.current = where)
  return { body, land, hasLanded: () => !landing.current }
}

/**
 * @param {KeyboardEvent & { target: HTMLElement }} event
 * @param {ReviewView | undefined} view
 * @param {(path: string, last: boolean) => void} showFile
 */
export function onReviewKey(event, view, showFile) {
  const { key, target } = event
  const dialog = target.closest('.cp-review')
  if (!dialog || target.matches('input, textarea') || event.ctrlKey || event.metaKey) return
  const hunk = /** @type {HTMLElement | null} */ (target.closest('.cp-hunk'))
  const lines = hunk ? all(hunk, '.cp-line') : []
  const firstChanged = lines.find(line => !line.matches('.cp-same'))
  const keyed = hunk && /^[ox]$/.test(key) ? all(hunk, `[data-key=${key}]`)[0] : undefined

  if (key === ']' || key === '[') {
    const hunks = all(dialog, '.cp-hunk')
    const next = hunks[hunk ? hunks.indexOf(hunk) + (key === ']' ? 1 : -1) : 0]
    const neighbour = key === ']' ? view?.shown?.next : view?.shown?.previous
    if (next) next.focus()
    else if (neighbour) showFile(neighbour, key === '[')
  } else if (keyed) {
    if (event.repeat) return
    // The first x only moves to the button, so that a reject takes two presses.
    if (key === 'x' && target !== keyed) keyed.focus()
    else keyed.click()
  } else if (hunk && (key === 'ArrowDown' || key === 'ArrowUp')) {
    const index = lines.indexOf(target)
    ;(index < 0 ? firstChanged : lines[index + (key === 'ArrowDown' ? 1 : -1)])?.focus()
  } else if (hunk && (key === 'c' || (key === 'Enter' && lines.includes(target)))) {
    ;(lines.includes(target) ? target : (lines.find(line => line.matches('.cp-added')) ?? firstChanged))?.click()
  } else return
  event.preventDefault()
}
