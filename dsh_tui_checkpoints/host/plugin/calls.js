// Tells the server when each tool can write, and holds the tool until the checkpoint before that is done.
// A tool that is waiting for the user cannot write, so what changes meanwhile is the user's work.
import { AsyncLocalStorage } from 'node:async_hooks'
import { describe } from './events.js'
import { TIMED_OUT, within } from './waiting.js'
import { say } from './words.js'

/** @import { Turns } from './events.js' */
/** @import { SessionInfo, ToolCall } from './protocol.js' */
/** @import { Server } from './server.js' */

const ARGUMENTS = ['command', 'description', 'file_path', 'path'] // A file's content is never sent.
const FIRST = { prepend: true }

/** @returns {ToolCall} */
function toolCall({ callId, name, arguments: given }) {
  const texts = ARGUMENTS.filter(key => typeof given?.[key] === 'string').map(key => [key, given[key].slice(0, 4096)])
  if (name === 'apply_patch' && typeof given?.input === 'string') {
    texts.push(['input', given.input.split('\n').filter(line => line.trimStart().startsWith('*** ')).join('\n')])
  }
  return { id: String(callId), name, arguments: Object.fromEntries(texts) }
}

/**
 * @param {any} ctx
 * @param {Server} server
 * @param {Turns} turns
 */
export function followCalls(ctx, server, turns) {
  /** @type {Map<any, number>} The host's object for each running call, with how many answers it is waiting for. */
  const running = new Map()
  /** @type {AsyncLocalStorage<any[]>} The calls that the present code runs inside: a tool can call other tools. */
  const enclosing = new AsyncLocalStorage()
  let hasExecuteHook = false

  /**
   * Sends an event of an agent's turn, and waits until it is recorded. If that fails, the turn goes on without us.
   * @param {{ agent?: any, signal?: AbortSignal }} source
   * @param {(session: SessionInfo) => Promise<unknown>} send
   */
  async function record({ agent, signal }, send) {
    const turn = turns.get(agent?.session.header.id)
    if (!turn || turn.released) return
    const session = describe(agent.session)
    const timedOut = (await within(send(session), server.timeoutMs, signal)) === TIMED_OUT
    if (turn.released || !(timedOut || server.failure)) return
    if (timedOut) server.emit('problem', { text: say('late', String(server.timeoutMs / 1000)) })
    turn.released = true
    server.event('turn.release', { session, first: !turn.saved })
  }

  const startStep = exec =>
    record(exec, session => server.event('tool.start', { session, call: toolCall(exec), seq: exec.agent.session.seq }))

  // Nothing waits for this: the next tool, or the next question to the user, queues behind it.
  const endStep = exec =>
    void record({ agent: exec.agent }, session => server.event('tool.end', { session, call: toolCall(exec) }))

  async function begin(exec) {
    if (running.has(exec)) return
    running.set(exec, 0)
    await startStep(exec)
  }

  /** Ends the steps of the calls that wait for this answer, and starts them again before they get it. */
  async function whileAsking(request, next) {
    const isNamed = exec => exec.agent === request.agent && exec.callId === request.callId
    const waiting = [...running.keys()].filter(exec => isNamed(exec) || enclosing.getStore()?.includes(exec))
    const agent = request.agent ?? waiting[0]?.agent
    for (const exec of waiting) if (countOpenQuestions(exec, +1) === 1) endStep(exec)
    await record({ agent, signal: request.signal }, session => server.event('turn.flush', { session }))
    try {
      return await next()
    } finally {
      const resumed = waiting.filter(exec => running.has(exec) && countOpenQuestions(exec, -1) === 0)
      await Promise.all(resumed.map(startStep))
    }
  }

  function countOpenQuestions(exec, change) {
    const count = (running.get(exec) ?? 0) + change
    running.set(exec, count)
    return count
  }

  // This comes after the host's own approval. Going first keeps our wait out of the tool's time limit.
  ctx.on('tools/execute', async (exec, next) => {
    hasExecuteHook = true
    await begin(exec)
    return enclosing.run([...(enclosing.getStore() ?? []).filter(each => running.has(each)), exec], next)
  }, FIRST)

  // A host does not say which hooks it has. Until the one above has fired, no tool may get past this one unheld.
  ctx.on('tools/pre-execute', async (exec, next) => {
    const decision = await next()
    if (!hasExecuteHook) await begin(exec)
    return decision
  }, FIRST)

  // This fires however the call ended, and after the user's own hooks, such as a formatter, have run.
  ctx.on('tools/result', exec => void (running.delete(exec) && endStep(exec)))

  // The listener that shows the question does not pass it on, so ours must come before it.
  ctx.on('approval/request', whileAsking, FIRST)
  ctx.on('user-questions/request', whileAsking, FIRST)
}
