// One file in the review dialog: its hunks, each with Keep and Reject, and the comments on its lines.
import { Comment, CommentEditor } from './page-comments.js'
import { diffNotes, Lines } from './page-diff.js'
import { lineCounts, notesOf } from './page-files.js'
import { h, React } from './page-host.js'
import { button } from './page-parts.js'

/** @import { Translate } from './page-host.js' */
/** @import { Actions } from './page-review.js' */
/** @import { DiffLine, ReviewItem, ReviewView, ShownFile } from './protocol.js' */
/** @typedef {Pick<DiffLine, 'old' | 'new'>} Spot A line, by its numbers. With neither, it is the whole file. */

/** @type {(line: Spot, spot: Spot) => boolean} A line that is in the file now goes by its number there. */
const isAt = (line, spot) => (line.new === null ? spot.new === null && line.old === spot.old : line.new === spot.new)
const WHOLE_FILE = { old: null, new: null }

/**
 * @param {object} props
 * @param {Translate} props.t
 * @param {string} props.path
 * @param {ReviewItem} props.item
 * @param {() => void} props.keep
 * @param {() => void} props.reject
 * @param {(spot: Spot) => void} props.commentAt
 * @param {(spot: Spot) => unknown} props.below
 */
function Item({ t, path, item, keep, reject, commentAt, below }) {
  /** @param {DiffLine} line A click comments, unless it ends the selecting of text. */
  const lineProps = line => ({
    tabIndex: -1,
    title: t('commentOnLine', { line: line.new ?? line.old }),
    onClick: event => (event.detail === 0 || getSelection()?.isCollapsed) && commentAt(line),
  })
  return h('section', { className: 'cp-hunk', tabIndex: 0, 'aria-label': item.title, 'data-open': item.open || undefined },
    h('div', { className: 'cp-hunk-head cp-bar' },
      h('span', { className: 'cp-summary' },
        item.title,
        item.state && h('strong', null, ` · ${item.state}`),
        item.warning && h('span', { className: 'cp-warning' }, ` · ⚠ ${item.warning}`)),
      item.open && button(t('keep'), keep, { 'data-key': 'o' }),
      item.canReject && button(t('reject'), reject, { 'data-key': 'x' })),
    item.lines.length > 0 && h(Lines, { path, lines: item.lines, lineProps, below }))
}

/** @param {{ t: Translate, view: ReviewView, shown: ShownFile, actions: Actions }} props */
export function ReviewedFile({ t, view, shown: { file, notes, items }, actions }) {
  const { path } = file
  const canSettle = file.open || items.length > 0
  const [writingAt, setWritingAt] = React.useState(/** @type {Spot | null} */ (null))
  /** @param {Spot} spot */
  const editor = spot => writingAt && isAt(spot, writingAt) && h(CommentEditor, {
    key: `new ${spot.old} ${spot.new}`,
    t,
    save: text => actions.comment({ path, text, old: spot.old, new: spot.new }),
    close: () => setWritingAt(null),
  })
  /** @param {Spot} line */
  const below = line => [
    ...view.comments.filter(comment => isAt(line, comment)).map(comment => h(Comment, { key: comment.number, t, comment, actions })),
    editor(line),
  ]
  return h('div', { className: 'cp-shown', role: 'region', 'aria-label': file.name },
    h('div', { className: 'cp-bar' },
      h('div', { className: 'cp-file cp-summary' }, h('span', { className: 'cp-name' }, file.name), lineCounts(file)),
      h('div', { className: 'cp-bar' },
        canSettle && button(t('keepFile'), () => actions.keep({ path }), { disabled: !file.open }),
        canSettle && button(t('rejectFile'), () => actions.reject({ path }), { disabled: !file.open }),
        button(t('commentOnFile'), () => setWritingAt(WHOLE_FILE)))),
    notesOf(file),
    editor(WHOLE_FILE),
    h('div', { className: 'cp-diff' },
      items.map((item, index) => h(Item, {
        key: index, t, path, item, below, commentAt: setWritingAt,
        keep: () => actions.keep({ path, item: index }),
        reject: () => actions.reject({ path, item: index }),
      })),
      diffNotes(t, { notes, truncated: view.truncated })))
}
