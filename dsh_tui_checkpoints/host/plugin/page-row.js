// The row under a turn: what it changed, its buttons, and what has been done with them.
import { refresh, useRows } from './page-following.js'
import { h, host, React } from './page-host.js'
import { alert, button, Result, warning } from './page-parts.js'
import { PlanDialog } from './page-plan.js'
import { call } from './page-requests.js'
import { retryInFork } from './page-retry.js'
import { ReviewDialog } from './page-review.js'
import { useUndo } from './page-undo.js'

/** @import { Translate } from './page-host.js' */
/** @import { OpenRequest, Outcome, RowOperation, TurnRow } from './protocol.js' */

/** @param {{ t: Translate, row: TurnRow, disabled: boolean, undo: (undoId: string) => void }} props */
function Operations({ t, row, disabled, undo }) {
  /** @param {RowOperation[]} operations */
  const list = operations => h('ul', { 'aria-label': t('operations') },
    operations.map(({ number, text, undoId }) => h('li', { key: number, className: 'cp-bar' },
      h('span', { id: `cp-${row.place}-${row.turn}-${number}` }, text),
      undoId && button(t('undoRestore'), () => undo(undoId), { disabled, 'aria-describedby': `cp-${row.place}-${row.turn}-${number}` }))))
  const folded = row.operations.filter(each => each.folded)
  return h('div', { className: 'cp-operations' },
    folded.length > 0 && h('details', null, h('summary', null, t('folded', { count: folded.length })), list(folded)),
    list(row.operations.filter(each => !each.folded)))
}

/**
 * What a turn did in one workspace.
 * @param {{ t: Translate, sessionId: string, row: TurnRow, latest: boolean, namesFolder: boolean } & Record<string, any>} props
 */
function Recorded({ row, latest, namesFolder, ...slot }) {
  const { t, sessionId, useSession, useAccess } = slot
  const { turn, place } = row
  const running = useSession(session => session.running)
  const mayFork = useAccess?.('session/fork') ?? true // An older host has no rights to check.
  const [action, setAction] = React.useState(/** @type {OpenRequest['action'] | 'review' | null} */ (null))
  const [outcome, setOutcome] = React.useState(/** @type {Outcome | null} */ (null))
  const { undo, undoDialog, undoAlert, clearUndoAlert } = useUndo(t, setOutcome)
  React.useEffect(() => {
    // Another tab or program has gone on from here, so what this page last did is no longer the news.
    if (row.lastOperation > (outcome?.operation ?? 0)) setOutcome(null)
  }, [row.lastOperation])
  const [handovers, setHandovers] = React.useState(0)
  React.useEffect(() => {
    // A dialog that closes gives the focus back to its button, so this has to come after that.
    if (handovers) host.get('conversation').input.for(host.get('sessions').binding(sessionId).ctx).focus()
  }, [handovers])

  /** @type {(label: string, wanted: NonNullable<typeof action>, enabled: boolean) => unknown} */
  const opener = (label, wanted, enabled) =>
    button(label, () => (clearUndoAlert(), setAction(wanted)), { disabled: !enabled })
  const close = () => setAction(null)
  return h(React.Fragment, null,
    row.notices.map(text => h('div', { key: text, className: 'cp-notice' }, text)),
    h('p', null, `⟲ ${row.summary}`, namesFolder && ` · ${t('inFolder', { folder: row.folder })}`),
    h('div', { className: 'cp-bar' },
      row.canReview && opener(t('review'), 'review', true),
      opener(t(latest ? 'undoLatest' : 'undoOnly'), 'revert', !running && row.canRevert),
      !latest && opener(t('restoreTo'), 'restore', !running),
      mayFork && opener(t('retry'), 'retry', !running)),
    outcome && h(Result, { outcome }),
    row.operations.length > 0 && h(Operations, { t, row, undo, disabled: running }),
    undoAlert,
    undoDialog,
    action === 'review' && h(ReviewDialog, {
      ...slot, turn, place, onClose: close, onHandedOver: () => (close(), setHandovers(handovers + 1)),
    }),
    action && action !== 'review' && h(PlanDialog, {
      t,
      title: t(/** @type {const} */ (`${action}Title`), { turn }),
      expected: action === 'revert' ? row.firstFiles : [],
      open: () => call(t, 'page.open', { sessionId, place, turn, action }),
      fork: (atSeq, done) => retryInFork({ sessionId, atSeq, turn, outcome: done }),
      onDone: done => (setOutcome(done), close()),
      onClose: close,
    }))
}

/** @param {{ t: Translate, sessionId: string, turn: { turn: number } } & Record<string, any>} slot */
function TurnRows(slot) {
  const { t, sessionId, turn: { turn }, useChat, useSession } = slot
  const latest = useChat(chat => chat.timeline.turnOrder.at(-1) === turn)
  const { asked, reply, error } = useRows(t, sessionId, turn)
  React.useEffect(refresh, [useSession(session => session.running)])

  const rows = reply.rows.filter(row => row.turn === turn)
  const ended = rows.filter(row => row.ended)
  const warnings = rows.length ? rows.flatMap(row => row.warnings) : asked.includes(turn) ? [t('unrecorded')] : []
  // The dock says why Python is not running.
  const problem = latest && error?.code !== 'unavailable' && (error?.message ?? reply.problem)
  const isKnown = ended.length > 0 || warnings.length > 0
  if (!isKnown && !problem) return null
  return h('div', { className: 'cp-row', 'data-checkpoints-turn': isKnown ? turn : undefined },
    [...new Set(warnings)].map(warning),
    ended.map(row => h(Recorded, { ...slot, key: row.place, row, latest, namesFolder: reply.hasMoved })),
    problem && alert({ message: problem }))
}

/** A subagent's own conversation has no rows, since what it changes belongs to a turn of its parent. */
export const Row = slot => (slot.useSession(session => Boolean(session.subagent)) ? null : h(TurnRows, slot))
