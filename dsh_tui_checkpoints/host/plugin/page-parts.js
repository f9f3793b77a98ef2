// The small pieces that the row and the dialogs share.
import { h, React, ui } from './page-host.js'

/** @import { Translate } from './page-host.js' */
/** @import { Outcome } from './protocol.js' */

/** The second click of a double click lands on whatever the first has put under the pointer. */
const isSecondClick = event => event?.detail > 1

export function button(label, action, props) {
  const onClick = event => isSecondClick(event) || action()
  return h(ui.Button, { variant: 'outline', size: 'sm', onClick, ...props }, label)
}

/** @param {{ message: string } | null | undefined} error */
export const alert = error => error && h('p', { role: 'alert', className: 'cp-bad' }, error.message)

export const warning = text => h('p', { key: text, className: 'cp-warning' }, `⚠ ${text}`)

/**
 * A write whose reply was lost may have been done all the same.
 * @type {(t: Translate, error?: { code: string, message: string }) => unknown}
 */
export const writeAlert = (t, error) =>
  alert(error && ['no-reply', 'unavailable'].includes(error.code) ? { message: `${error.message} ${t('maybeDone')}` } : error)

/** The host's modal. It cannot be closed while it is `locked`. */
export function Dialog({ t, title, className, locked, onClose, onKeyDown, footer, children }) {
  return h(ui.Modal, {
    open: true,
    title,
    closeLabel: t('close'),
    className: `cp-dialog ${className ?? ''}`,
    contentClassName: 'cp-content',
    onClose: event => locked || isSecondClick(event) || onClose(),
    onKeyDownCapture: onKeyDown,
    footer: h('div', { className: 'cp-bar cp-footer' }, ...footer),
  }, children)
}

/**
 * What a write did. When it is new, it takes the focus from a button that is gone or, in a list of operations, may go.
 * @param {{ outcome: Outcome }} props
 */
export function Result({ outcome }) {
  const element = React.useRef(/** @type {HTMLElement | null} */ (null))
  React.useEffect(() => {
    if (document.activeElement?.matches('body, .cp-operations *')) element.current?.focus()
  }, [outcome])
  const className = outcome.complete ? 'cp-result' : 'cp-result cp-warning'
  return h('p', { ref: element, role: 'status', tabIndex: -1, className }, outcome.complete ? '' : '⚠ ', outcome.text)
}
