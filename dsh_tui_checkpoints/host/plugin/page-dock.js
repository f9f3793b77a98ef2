// What stands above the prompt box: why checkpoints are off, what the running turn has destroyed, or how a retry went.
import { useRows } from './page-following.js'
import { h, React } from './page-host.js'
import { button, Result, warning } from './page-parts.js'
import { call } from './page-requests.js'
import { retries, retryNews } from './page-retry.js'
import { useUndo } from './page-undo.js'

/** @import { Translate } from './page-host.js' */
/** @import { Outcome } from './protocol.js' */

const POLL_MS = 1000
const POLL_AFTER_FAILURE_MS = 10000

/** A route cannot call the page, so this asks for as long as a turn is running. */
function RunningNotice({ t, sessionId }) {
  const [notice, setNotice] = React.useState(/** @type {string | null} */ (null))
  React.useEffect(() => {
    let [timer, current] = [/** @type {any} */ (undefined), true]
    const askIn = ms => current && (timer = setTimeout(ask, ms))
    const ask = () => call(t, 'notice', { sessionId }).then(
      reply => (setNotice(reply.notice), askIn(POLL_MS)),
      () => askIn(POLL_AFTER_FAILURE_MS))
    askIn(POLL_MS)
    return () => {
      current = false
      clearTimeout(timer)
    }
  }, [])
  return notice && h('div', { role: 'alert', className: 'cp-notice cp-docked' }, `⟲ ${notice}`)
}

/**
 * The row that a retry began at is not in its fork, so the fork is told here, until its first turn begins.
 * @param {{ t: Translate, sessionId: string }} props
 */
function Retried({ t, sessionId }) {
  const [retry, setRetry] = React.useState(retries.get(sessionId))
  const [undone, setUndone] = React.useState(/** @type {Outcome | null} */ (null))
  const { undo, undoDialog, undoAlert } = useUndo(t, outcome => (retries.delete(sessionId), setUndone(outcome)))
  React.useEffect(() => {
    const look = () => setRetry(old => old ?? retries.get(sessionId))
    look()
    retryNews.addEventListener('change', look)
    return () => retryNews.removeEventListener('change', look)
  }, [])
  if (!retry) return null
  const outcome = undone ?? retry.outcome
  const undoId = outcome?.undoId
  return h('div', { className: 'cp-row cp-docked cp-retried' },
    h('div', { className: 'cp-bar' },
      h('span', null, `⟲ ${t('retried', { turn: retry.turn })}`),
      undoId && button(t('undoRestore'), () => undo(undoId))),
    outcome && h(Result, { outcome }),
    Boolean(retry.attachments) && warning(t('attachAgain')),
    retry.failure && warning(t('noPrompt', { cause: retry.failure })),
    undoAlert,
    undoDialog)
}

export function Dock({ t, sessionId, useSession }) {
  const running = useSession(session => session.running)
  const { error } = useRows(t, sessionId)
  React.useEffect(() => void (running && retries.delete(sessionId)), [running])
  return [
    error?.code === 'unavailable' &&
      h('div', { key: 'off', role: 'alert', className: 'cp-notice cp-docked' }, `⟲ ${error.message}`),
    h(running ? RunningNotice : Retried, { key: sessionId, t, sessionId }),
  ]
}
