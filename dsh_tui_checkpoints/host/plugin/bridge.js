// Wires the host to the Python process. No decision about checkpoints is made on this side.
import { record } from './events.js'
import { Server } from './server.js'
import { addCommand, addTerminal } from './terminal.js'
import { addRoutes, addTool } from './web.js'

export function start(ctx, config, installation) {
  const server = new Server(config ?? {}, installation)
  ctx.effect(() => {
    server.start()
    return () => server.stop()
  })
  const sessions = record(ctx, server)
  addCommand(ctx, server, addTerminal(ctx, server, sessions))
  addRoutes(ctx, server)
  addTool(ctx, server)
}
