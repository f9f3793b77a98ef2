// A filtered list of files, one page at a time. It is one stop for Tab; the arrow keys move inside it.
import { h, React, ui } from './page-host.js'
import { button } from './page-parts.js'

/** @import { Translate } from './page-host.js' */
/** @import { Paging, PlannedFile } from './protocol.js' */
/** @typedef {Omit<PlannedFile, 'box' | 'inConflict'>} ListedFile */

const STEPS = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10, Home: -Infinity, End: Infinity }

/** The arrow down leads from here into the list. */
export function Filter({ t, value, onChange }) {
  function onKeyDown(event) {
    if (event.key !== 'ArrowDown') return
    event.preventDefault()
    event.target.closest('[role=dialog]').querySelector('[data-file][tabindex="0"]')?.focus()
  }
  const label = t('filter')
  return h(ui.Input, {
    className: 'cp-filter', type: 'search', value, placeholder: label, 'aria-label': label, onKeyDown,
    onChange: event => onChange(event.target.value),
  })
}

/** @param {ListedFile} file */
export const lineCounts = file => file.added !== null && h('span', { className: 'cp-counts' },
  h('span', { className: 'cp-good' }, `+${file.added}`), ' ', h('span', { className: 'cp-bad' }, `−${file.removed}`))

/** @param {ListedFile} file */
export const notesOf = ({ notes, alarming }) => notes.length > 0 && h('div', { className: 'cp-notes' },
  h('span', { className: alarming ? 'cp-bad' : undefined }, notes[0]), notes.slice(1).map(note => ` · ${note}`).join(''))

/**
 * @template {ListedFile} File
 * @param {object} props
 * @param {Translate} props.t
 * @param {File[]} props.files
 * @param {Paging} props.paging
 * @param {(page: number) => void} props.setPage
 * @param {number} [props.current] The file that Tab leads to. Without it, that is the one which had the focus last.
 * @param {(file: File, stop: object) => unknown} props.draw Gives `stop`'s properties to the file's one focusable element.
 */
export function FileList({ t, files, paging, setPage, current, draw }) {
  const list = React.useRef(/** @type {HTMLElement | null} */ (null))
  const [cursor, setCursor] = React.useState(0)
  /** Which of all the matching files is to get the focus, once its page has come. */
  const awaited = React.useRef(/** @type {number | null} */ (null))
  const stops = () => /** @type {HTMLElement[]} */ ([...(list.current?.querySelectorAll('[data-file]') ?? [])])
  const { page, pages, first, matching, size } = paging
  React.useEffect(() => {
    list.current?.scrollTo(0, 0)
    if (awaited.current === null) setCursor(0)
    else stops()[awaited.current - first]?.focus()
    awaited.current = null
  }, [page])
  React.useEffect(() => void (current !== undefined && stops()[current]?.scrollIntoView({ block: 'nearest' })), [current, page])

  function onKeyDown(event) {
    const index = stops().indexOf(event.target)
    if (index < 0 || !(event.key in STEPS)) return
    event.preventDefault()
    const wanted = Math.max(0, Math.min(first + index + STEPS[event.key], matching - 1))
    if (Math.floor(wanted / size) === page) return stops()[wanted - first].focus()
    awaited.current = wanted
    setPage(Math.floor(wanted / size))
  }

  const stop = index => ({
    'data-file': '', tabIndex: index === Math.min(current ?? cursor, files.length - 1) ? 0 : -1, onFocus: () => setCursor(index),
  })
  // These stay focusable at either end, or the keyboard would lose its place.
  const turner = (label, to) =>
    button(label, () => 0 <= to && to < pages && setPage(to), { 'aria-disabled': to < 0 || to >= pages })
  return h('div', { className: 'cp-list' },
    h('ul', { ref: list, className: 'cp-files', 'aria-label': t('files'), onKeyDown },
      files.map((file, index) => draw(file, stop(index))),
      files.length === 0 && h('li', { className: 'cp-quiet' }, t('noMatch'))),
    pages > 1 && h('div', { className: 'cp-bar' },
      turner(t('previous'), page - 1),
      turner(t('next'), page + 1),
      h('span', null, t('range', { from: first + 1, to: first + files.length, total: matching }))))
}
