// "Undo restore". It writes at once if it can take everything back, and shows its plan first if it cannot.
import { refresh } from './page-following.js'
import { h, React } from './page-host.js'
import { writeAlert } from './page-parts.js'
import { PlanDialog } from './page-plan.js'
import { call, useWriting } from './page-requests.js'

/** @import { Translate } from './page-host.js' */
/** @import { Outcome } from './protocol.js' */

/**
 * Gives a function that takes a write back, and the dialog, while one is needed.
 * @param {Translate} t
 * @param {(outcome: Outcome) => void} onDone
 */
export function useUndoDialog(t, onDone) {
  const [partial, setPartial] = React.useState(/** @type {string | null} */ (null))
  /** @param {string} undoId */
  async function undo(undoId) {
    const { isPlain, dialogId } = await call(t, 'page.openUndo', { undoId })
    if (isPlain) onDone(await call(t, 'page.apply', { dialogId }))
    else setPartial(undoId)
  }
  const undoDialog = partial && h(PlanDialog, {
    t,
    title: t('undoTitle'),
    expected: [],
    open: () => call(t, 'page.openUndo', { undoId: partial }),
    onDone: outcome => (setPartial(null), onDone(outcome)),
    onClose: () => setPartial(null),
  })
  return { undo, undoDialog }
}

/**
 * The same for a caller that writes nothing else, with the alert for when it fails.
 * @param {Translate} t
 * @param {(outcome: Outcome) => void} onDone
 */
export function useUndo(t, onDone) {
  const { run, error, clearError } = useWriting()
  const { undo, undoDialog } = useUndoDialog(t, onDone)
  return {
    undo: (/** @type {string} */ undoId) => run(() => undo(undoId).finally(refresh)),
    undoDialog,
    undoAlert: writeAlert(t, error),
    clearUndoAlert: clearError,
  }
}
