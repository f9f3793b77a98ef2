// Makes an agent refuse the first message that holds review comments, as one that is being shut down would.
export const inject = ['agents']

export function apply(ctx) {
  ctx.on('session/event', (session, { type, data }) => {
    if (type !== 'turn/end' || data.turn !== 1) return
    const agent = ctx.agents.get(session.header.id)
    agent.followup = () => {
      delete agent.followup
      throw new Error('The agent takes no messages.')
    }
  })
}
