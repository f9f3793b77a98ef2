// Wires the host to the Python process. No decision about checkpoints is made on this side.
import { followCalls } from './calls.js'
import { addNotes, forwardEvents } from './events.js'
import { watchHealth } from './health.js'
import { Server } from './server.js'
import { addCommand, addTerminal } from './terminal.js'
import { addRoutes, addTool } from './web.js'
import { followLanguageOf } from './words.js'

export function start(ctx, config, installation) {
  followLanguageOf(ctx)
  const server = new Server(config ?? {}, installation)
  ctx.effect(() => {
    server.start()
    return () => server.stop()
  })
  const turns = new Map()
  const news = forwardEvents(ctx, server, turns)
  followCalls(ctx, server, turns)
  addNotes(ctx, server, turns)
  addCommand(ctx, server, addTerminal(ctx, server, news))
  addRoutes(ctx, server)
  addTool(ctx, server)
  watchHealth(ctx, server)
}
