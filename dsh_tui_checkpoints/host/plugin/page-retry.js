// "Retry from here": forks the conversation before a turn, and puts that turn's prompt into the fork's prompt box.
import { host } from './page-host.js'

/** @import { Outcome } from './protocol.js' */

/** @typedef {{ turn: number, outcome: Outcome | null, attachments?: number, failure?: string }} Retry */

/** @type {Map<string, Retry>} By the fork's id, for its dock. */
export const retries = new Map()
/** Fires `change` when `retries` gains an entry. */
export const retryNews = new EventTarget()

/** The value of one of the host's stores, once it has one. */
function firstValue(store) {
  return new Promise(resolve => {
    const check = () => store.getSnapshot() && (stop(), resolve(store.getSnapshot()))
    const stop = store.subscribe(check)
    check()
  })
}

/**
 * A fork that is cut just before a turn has that turn's prompt in its queue, with any that were waiting behind it.
 * They are taken out, or the next message would send them too. Gives the number of attachments that were left behind.
 */
async function moveQueueToPromptBox(binding) {
  const inbox = await firstValue(binding.session.projections.faceOf('inbox'))
  const waiting = [...inbox['next-turn'], ...inbox['next-step']].filter(message => message.source?.kind === 'user')
  for (const { id } of waiting) {
    const removal = await binding.session.updateQueue(id, { kind: 'remove' })
    if (!removal.ok) throw new Error(removal.error.message)
  }
  const blocks = waiting[0]?.content ?? []
  const texts = blocks.filter(block => block.type === 'text').map(block => block.text)
  host.get('conversation').input.requestDraftInitialization(binding, { prompt: texts.join('\n') })
  return blocks.length - texts.length
}

/**
 * It fails only if there is no fork. Once that is open, the dialog is gone, so the fork's dock tells the rest.
 * @param {{ sessionId: string, atSeq: number, turn: number, outcome: Outcome | null }} retry
 */
export async function retryInFork({ sessionId, atSeq, turn, outcome }) {
  const sessions = host.get('sessions')
  const forkId = await sessions.fork({ sessionId, atSeq, increaseTitle: true })
  host.get('uiWorkspace').openSession(forkId)
  const prompt = await moveQueueToPromptBox(sessions.binding(forkId)).then(
    attachments => ({ attachments }), ({ message }) => ({ failure: message }))
  retries.set(forkId, { turn, outcome, ...prompt })
  retryNews.dispatchEvent(new Event('change'))
}
