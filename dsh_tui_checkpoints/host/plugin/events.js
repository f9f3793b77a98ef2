// Forwards the events of the host's sessions and turns, and brings the server's notes to the model.
import { randomUUID } from 'node:crypto'
import { EventEmitter } from 'node:events'
import { TIMED_OUT, within } from './waiting.js'

/** @import { Note, Opened, RewindQuestion, SessionInfo } from './protocol.js' */
/** @import { Server } from './server.js' */

/**
 * @typedef {object} Turn A running turn. A subagent shares its parent's.
 * @property {boolean} [saved] The checkpoint before the turn is done.
 * @property {boolean} [released] Its tools no longer wait for checkpoints.
 * @property {boolean} [hadProblem]
 * @property {Promise<Note | null>} [note] The request for a note to the model, until its answer has been used.
 * @property {boolean} [noteIsSlow] That request has timed out once, so later steps only look whether it is answered.
 */

/** @typedef {Map<string, Turn>} Turns By session id. */

/**
 * @typedef {EventEmitter<{ question: [SessionInfo, RewindQuestion], recorded: [] }>} News
 * `question` follows a rewind, and `recorded` a turn that had no problem.
 */

const NOTE_MS = 1500

/** The host's service that knows where a session has moved to. Which event records a move differs between versions. */
let workingDirectory

/** @returns {SessionInfo} */
export function describe(session) {
  const { id, cwd, parentSession, origin, delegationDepth, seedLength } = session.header
  return {
    id,
    cwd: cwd ?? process.cwd(),
    parent: parentSession,
    inherited: session.inheritedEventCount ?? seedLength ?? 0,
    subagent: origin === 'subagent' || delegationDepth > 0,
    directory: workingDirectory?.get(session),
  }
}

/** @returns {Opened['lastShared']} */
function lastSharedTurn(session, inherited) {
  const start = inherited && session.snapshotEvents?.(0, inherited).findLast(event => event.type === 'turn/start')
  return start ? [start.seq, start.time] : undefined
}

/**
 * @param {any} ctx
 * @param {Server} server
 * @param {Turns} turns This keeps it up to date.
 */
export function forwardEvents(ctx, server, turns) {
  /** @type {News} */
  const news = new EventEmitter()
  const loadedAt = Date.now()
  /** @type {Set<string>} The host announces a session again each time that it is opened. */
  const seen = new Set()

  server.on('problem', () => turns.forEach(turn => (turn.hadProblem = true)))

  ctx.inject(['workingDirectory'], ctx =>
    ctx.effect(() => {
      workingDirectory = ctx.workingDirectory
      return () => (workingDirectory = undefined)
    }),
  )

  ctx.on('session/created', created => {
    const session = describe(created)
    const reopened = seen.has(session.id) || created.header.createdAt < loadedAt
    if (!session.subagent) seen.add(session.id)
    const lastShared = session.parent ? undefined : lastSharedTurn(created, session.inherited)
    server
      .event('session.created', { session, reopened, lastShared })
      .then(questions => questions?.forEach(question => news.emit('question', session, question)))
  })

  ctx.on('session/disposed', session => void server.event('session.disposed', { session: describe(session) }))

  ctx.on('session/event', (source, { type, seq, time, data }) => {
    if (type === 'turn/start') {
      const session = describe(source)
      const turn = (session.subagent && turns.get(session.parent ?? '')) || { saved: session.subagent }
      turns.set(session.id, turn)
      server.retry()
      server.event('turn.start', { session, turn: data.turn, seq, time }).then(() => (turn.saved = true))
    } else if (type === 'user/message' && data.source?.kind === 'user') {
      const blocks = Array.isArray(data.content) ? data.content : [{ text: data.content }]
      const text = blocks.map(block => block.text ?? '').join('\n').slice(0, 4096)
      server.event('turn.prompt', { session: describe(source), text })
    } else if ((type === 'user/message' || type === 'agent/retry') && turns.has(source.header.id)) {
      const kind = type === 'agent/retry' ? 'retry' : String(data.source?.plugin ?? data.source?.kind)
      server.event('turn.cause', { session: describe(source), kind })
    } else if (type === 'turn/end') {
      const session = describe(source)
      const turn = turns.get(session.id)
      turns.delete(session.id)
      server
        .event('turn.end', { session, reason: data.reason?.kind })
        .then(reply => reply?.complete && !turn?.hadProblem && news.emit('recorded'))
    }
  })

  return news
}

/**
 * Tells the model, before its next step, of files that the user has put back.
 * @param {any} ctx
 * @param {Server} server
 * @param {Turns} turns
 */
export function addNotes(ctx, server, turns) {
  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const decision = await next()
    const turn = turns.get(agent.session.header.id)
    if (decision.kind !== 'enter' || !turn) return decision
    turn.note ??= server.request('model.note', { session: describe(agent.session) })
    const note = await within(turn.note, turn.noteIsSlow ? 0 : Math.min(NOTE_MS, server.timeoutMs))
    turn.noteIsSlow = note === TIMED_OUT
    if (note === TIMED_OUT) return decision // The request stays open, and a later step takes its answer.
    turn.note = undefined
    if (!note) return decision
    const source = { kind: 'plugin:dsh-tui-checkpoints', form: 'notice', summary: 'Files restored' }
    const message = { id: randomUUID(), role: 'user', content: [{ type: 'text', text: note.text }], source }
    return { ...decision, messages: [message, ...decision.messages] }
  })
}
