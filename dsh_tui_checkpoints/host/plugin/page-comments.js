// Comments in the review dialog: writing one, showing one, and the list of all that wait.
import { h, React } from './page-host.js'
import { button } from './page-parts.js'

/** @import { Translate } from './page-host.js' */
/** @import { Actions } from './page-review.js' */
/** @import { WaitingComment } from './protocol.js' */

/**
 * The text stays here until it has been saved. The focus then goes back to where it was.
 * @param {{ t: Translate, initial?: string, save: (text: string) => Promise<boolean>, close: () => void }} props
 */
export function CommentEditor({ t, initial = '', save, close }) {
  const [text, setText] = React.useState(initial)
  const before = React.useRef(/** @type {HTMLElement | null} */ (document.activeElement))
  const finish = () => (close(), before.current?.focus())
  const submit = async () => text.trim() && (await save(text)) && finish()
  function onKeyDown(event) {
    if (event.nativeEvent.isComposing || !(event.key === 'Escape' || (event.key === 'Enter' && !event.shiftKey))) return
    event.preventDefault() // This also keeps Escape from closing the whole dialog.
    if (event.key === 'Escape') finish()
    else submit()
  }
  return h('div', { className: 'cp-comment' },
    h('textarea', {
      autoFocus: true, rows: 2, value: text, 'aria-label': t('comment'), placeholder: t('commentHint'), onKeyDown,
      onChange: event => setText(event.target.value),
    }),
    h('div', { className: 'cp-bar' },
      button(t('save'), submit, { variant: 'primary', disabled: !text.trim() }),
      button(t('cancel'), finish)))
}

/** @param {{ t: Translate, comment: WaitingComment, actions: Actions, withPlace?: boolean }} props */
export function Comment({ t, comment: { number, place, text }, actions, withPlace }) {
  const [editing, setEditing] = React.useState(false)
  const save = changed => actions.editComment(number, changed)
  return h(React.Fragment, null,
    h('div', { className: 'cp-comment cp-bar' },
      h('p', { className: 'cp-summary' }, withPlace && h('code', null, `${place} `), text),
      button(t('edit'), () => setEditing(true), { variant: 'ghost' }),
      button(t('delete'), () => save(''), { variant: 'ghost' })),
    editing && h(CommentEditor, { t, initial: text, save, close: () => setEditing(false) }))
}

/** @param {{ t: Translate, comments: WaitingComment[], actions: Actions }} props */
export function CommentList({ t, comments, actions }) {
  return h('details', { className: 'cp-comments' },
    h('summary', null, t('comments', { count: comments.length })),
    comments.map(comment => h(Comment, { key: comment.number, t, comment, actions, withPlace: true })))
}
