// dsh-TUI: gives review comments to the agent, as a message of the user's.
import { randomUUID } from 'node:crypto'
import { describe } from './events.js'

/** @import { Handover } from './protocol.js' */
/** @import { Server } from './server.js' */

/**
 * The message goes straight to the agent. The host's `channel.submit` would not say whether it arrived, and would
 * attach the file that a quoted `@name` happens to match.
 * @param {any} ctx
 * @param {Server} server
 */
export function commentSender(ctx, server) {
  /** @type {Map<string, Handover>} By the id of the message. It can wait in the agent's inbox, and be dropped there. */
  const underWay = new Map()

  ctx.on('session/event', (session, { type, data }) => {
    const handover = type === 'user/message' && underWay.get(data.id)
    if (!handover) return
    underWay.delete(data.id)
    const { workspace, numbers } = handover
    server.event('comments.delivered', { session: describe(session), workspace, numbers })
  })

  /**
   * Says whether the agent has accepted the message.
   * @param {any} agent
   * @param {Handover} handover
   */
  return (agent, handover) => {
    const content = [{ type: 'text', text: handover.text }]
    const message = { id: randomUUID(), role: 'user', content, source: { kind: 'user' } }
    underWay.set(message.id, handover)
    try {
      if (agent.status === 'running') agent.steer(message)
      else agent.followup(message)
      return true
    } catch {
      underWay.delete(message.id)
      return false
    }
  }
}
