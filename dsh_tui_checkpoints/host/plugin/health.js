// Tells the user, the server and `doctor` how the plugin fares in this host.
import { mkdirSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { ownFolder } from './folders.js'
import { watchSeams } from './seams.js'
import { use } from './services.js'
import { say } from './words.js'

/** @import { Server } from './server.js' */

const TOAST = { color: 'warning', timeoutMs: 12000 }

/** Leaves the problems of this profile's latest start where host/profiles.py reads them. */
function leaveWord(ctx, problems) {
  try {
    const folder = join(ownFolder(), 'starts')
    mkdirSync(folder, { recursive: true, mode: 0o700 })
    writeFileSync(join(folder, `${basename(fileURLToPath(ctx.baseUrl))}.json`), JSON.stringify({ problems }))
  } catch {
    // The user has been told on the screen.
  }
}

/**
 * @param {any} ctx
 * @param {Server} server
 */
export function watchHealth(ctx, server) {
  let [grave, warnings] = /** @type {string[][]} */ ([[], []])
  let failures = []
  const update = () => leaveWord(ctx, [...failures, ...warnings])
  watchSeams(ctx, ({ recording, showing }) => {
    grave = recording.length ? [say('cannotRecord', recording.join(', '))] : []
    warnings = showing.length ? [...grave, say('cannotShow', showing.join(', '), server.command)] : grave
    server.warn(warnings)
    update()
  })
  // A warning leaves the screen when a turn seems to go well. One that turns are not protected has to stay.
  ctx.on('session/event', (_session, { type }) => void (type === 'turn/start' && grave.length && server.warn(warnings)))
  // If it is the status line that is gone, a toast is the only place left on dsh-TUI's screen.
  use(ctx, 'tuiToast', (ctx, listen) =>
    listen(server, 'problem', ({ text }) => ctx.get('tuiStatus')?.set || ctx.tuiToast.show(text, TOAST)),
  )
  server.on('ready', () => ((failures = []), update()))
  server.on('failed', () => ((failures = [server.failure]), update()))
}
