// Forwards the host's events, and holds each tool until the checkpoint before it is done.
import { randomUUID } from 'node:crypto'
import { EventEmitter } from 'node:events'
import { say } from './words.js'

const TIMED_OUT = Symbol('timed out')
const NOTE_MS = 1500
const ARGUMENTS = ['command', 'description', 'file_path', 'path'] // never a file's content

export function describe(session) {
  const { id, cwd, parentSession, origin, delegationDepth, seedLength } = session.header
  return {
    id,
    cwd: cwd ?? process.cwd(),
    parent: parentSession,
    inherited: session.inheritedEventCount ?? seedLength ?? 0,
    subagent: origin === 'subagent' || delegationDepth > 0,
  }
}

/** Waits for `promise`, but not past the time limit or the user's cancelling. */
function within(promise, ms, signal) {
  return new Promise(resolve => {
    const settle = value => {
      clearTimeout(timer)
      signal?.removeEventListener('abort', cancel)
      resolve(value)
    }
    const cancel = () => settle(undefined)
    const timer = setTimeout(settle, ms, TIMED_OUT)
    signal?.addEventListener('abort', cancel)
    if (signal?.aborted) cancel()
    promise.then(settle, cancel)
  })
}

function toolCall({ callId, name, arguments: given }) {
  const texts = ARGUMENTS.filter(key => typeof given?.[key] === 'string').map(key => [key, given[key].slice(0, 4096)])
  return { id: String(callId), name, arguments: Object.fromEntries(texts) }
}

/** Emits `question` when the server has one about a rewind, and `recorded` after a turn that had no trouble. */
export function record(ctx, server) {
  const news = new EventEmitter()
  const turns = new Map() // by session id; a subagent shares its parent's

  server.on('problem', () => turns.forEach(turn => (turn.troubled = true)))

  function release(turn, session) {
    if (turn.released) return
    turn.released = true
    server.event('turn.release', { session, first: !turn.saved })
  }

  ctx.on('session/created', created => {
    const session = describe(created)
    server.event('session.created', { session }).then(question => question && news.emit('question', session, question))
  })

  ctx.on('session/disposed', session => void server.event('session.disposed', { session: describe(session) }))

  ctx.on('session/event', (source, { type, seq, data }) => {
    if (type === 'turn/start') {
      const session = describe(source)
      const turn = (session.subagent && turns.get(session.parent)) || { saved: session.subagent }
      turns.set(session.id, turn)
      server.retry()
      server.event('turn.start', { session, turn: data.turn, seq }).then(() => (turn.saved = true))
    } else if (type === 'user/message' && data.source?.kind === 'user') {
      const blocks = Array.isArray(data.content) ? data.content : [{ text: data.content }]
      const text = blocks.map(block => block.text ?? '').join('\n').slice(0, 4096)
      server.event('turn.prompt', { session: describe(source), text })
    } else if (type === 'turn/end') {
      const session = describe(source)
      const turn = turns.get(session.id)
      turns.delete(session.id)
      server.event('turn.end', { session }).then(whole => whole && !turn?.troubled && news.emit('recorded'))
    }
  })

  async function hold(method, exec) {
    const turn = turns.get(exec.agent?.session.header.id)
    if (!turn || turn.released) return
    const session = describe(exec.agent.session)
    const done = server.event(method, { session, call: toolCall(exec) })
    if ((await within(done, server.timeoutMs, exec.signal)) === TIMED_OUT) {
      if (!turn.released) server.emit('problem', { text: say('late', String(server.timeoutMs / 1000)) })
      release(turn, session)
    } else if (server.failure) release(turn, session)
  }

  ctx.on('tools/pre-execute', async (exec, next) => {
    await hold('tool.start', exec)
    return next()
  })

  // This fires however the call ended. It is not waited for: the next tool's hold queues behind it.
  ctx.on('tools/result', exec => void hold('tool.end', { ...exec, signal: undefined }))

  ctx.on('agent/pre-step', async ({ agent }, next) => {
    const decision = await next()
    const turn = turns.get(agent.session.header.id)
    if (decision.kind !== 'enter' || !turn) return decision
    turn.note ??= server.request('model.note', { session: describe(agent.session) })
    const text = await within(turn.note, turn.slow ? 0 : Math.min(NOTE_MS, server.timeoutMs))
    turn.slow = text === TIMED_OUT
    if (!turn.slow) turn.note = undefined // a late answer waits for a later step
    if (typeof text !== 'string') return decision
    const source = { kind: 'plugin:dsh-tui-checkpoints', form: 'notice', summary: 'Files restored' }
    const note = { id: randomUUID(), role: 'user', content: [{ type: 'text', text }], source }
    return { ...decision, messages: [note, ...decision.messages] }
  })

  return news
}
