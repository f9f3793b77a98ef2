// The row under a turn: what it changed, its buttons, and what has been done with them.
import { refresh, useRows } from './page-following.js'
import { h, React } from './page-host.js'
import { alert, button, Result, useUndo } from './page-parts.js'
import { PlanDialog } from './page-plan.js'
import { call } from './page-requests.js'
import { retryInFork } from './page-retry.js'

/** @import { Translate } from './page-host.js' */
/** @import { OpenRequest, Outcome, TurnRow } from './protocol.js' */

/** @param {{ t: Translate, row: TurnRow, disabled: boolean, undo: (undoId: string) => void }} props */
function Operations({ t, row, disabled, undo }) {
  return h('ul', { className: 'cp-operations', 'aria-label': t('operations') },
    row.operations.map(({ number, text, undoId }) => h('li', { key: number, className: 'cp-bar' },
      h('span', { id: `cp-operation-${number}` }, text),
      undoId && button(t('undoRestore'), () => undo(undoId), { disabled, 'aria-describedby': `cp-operation-${number}` }))))
}

/** @param {{ t: Translate, sessionId: string, turn: { turn: number } } & Record<string, any>} props */
export function Row({ t, sessionId, turn: { turn }, useChat, useSession, useAccess }) {
  const latest = useChat(chat => chat.timeline.turnOrder.at(-1) === turn)
  const running = useSession(session => session.running)
  const mayFork = useAccess('session/fork')
  const { asked, reply, error } = useRows(t, sessionId, turn)
  const [action, setAction] = React.useState(/** @type {OpenRequest['action'] | null} */ (null))
  const [outcome, setOutcome] = React.useState(/** @type {Outcome | null} */ (null))
  const { undo, undoAlert, clearUndoAlert } = useUndo(t, setOutcome)
  const row = reply.rows.find(each => each.turn === turn)
  React.useEffect(refresh, [running])
  React.useEffect(() => {
    // Another tab or program has gone on from here, so what this page last did is no longer the news.
    if (row && row.lastOperation > (outcome?.operation ?? 0)) setOutcome(null)
  }, [row?.lastOperation])

  // The dock says why Python is not running.
  const trouble = error?.code === 'unavailable' ? null : (error?.message ?? reply.problem)
  const problem = latest && trouble && alert({ message: trouble })
  const warnings = row?.warnings ?? (asked.includes(turn) ? [t('unrecorded')] : [])
  const marks = warnings.map(text => h('span', { key: text, className: 'cp-warning' }, `⚠ ${text}`))
  const frame = { className: 'cp-row', 'data-checkpoints-turn': turn }
  if (!row?.ended) return marks.length ? h('div', frame, marks, problem) : problem ? h('div', { className: 'cp-row' }, problem) : null

  /** @type {(label: string, wanted: NonNullable<typeof action>, enabled?: boolean) => unknown} */
  const opener = (label, wanted, enabled = true) =>
    button(label, () => (clearUndoAlert(), setAction(wanted)), { disabled: running || !enabled })
  const close = () => setAction(null)
  return h('div', frame,
    row.notices.map(text => h('div', { key: text, className: 'cp-notice' }, text)),
    h('div', { className: 'cp-bar' }, h('span', null, `⟲ ${row.summary}`), marks),
    h('div', { className: 'cp-bar' },
      opener(t(latest ? 'undoLatest' : 'undoOnly'), 'revert', row.canRevert),
      !latest && opener(t('restoreTo'), 'restore'),
      mayFork && opener(t('retry'), 'retry')),
    outcome && h(Result, { outcome }),
    row.operations.length > 0 && h(Operations, { t, row, undo, disabled: running }),
    undoAlert,
    problem,
    action && h(PlanDialog, {
      t,
      title: t(/** @type {const} */ (`${action}Title`), { turn }),
      expected: action === 'revert' ? row.firstFiles : [],
      open: () => call(t, 'page.open', { sessionId, turn, action }),
      fork: (atSeq, done) => retryInFork({ sessionId, atSeq, turn, outcome: done }),
      onDone: done => (setOutcome(done), close()),
      onClose: close,
    }))
}
