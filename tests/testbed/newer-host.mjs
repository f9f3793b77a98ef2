// Makes the installed dsh-TUI do what only the sources of later versions show, since those cannot be run here.
import { randomUUID } from 'node:crypto'
import { appendFileSync, existsSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { basename, join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'

export const inject = ['agents', 'commands', 'tools']

/** A fork names no parent, and one that would inherit no turn is an ordinary empty session. */
function forkWithoutLineage(agents) {
  const registry = Object.getPrototypeOf(agents)
  const { create } = registry
  registry.create = function (options) {
    const { parentSession: _parent, ...meta } = options.meta ?? {}
    if (options.seed?.some(event => event.type === 'turn/start')) return create.call(this, { ...options, meta })
    const { seed: _seed, inheritedEventCount: _count, ...fresh } = options
    return create.call(this, { ...fresh, meta: { ...meta, isSeeded: undefined } })
  }
}

/** It has the real tool's argument and headers. It only appends an update's lines, and waits for the file `until`. */
const applyPatch = {
  name: 'apply_patch',
  description: 'Creates, updates, deletes or moves files.',
  parameters: { type: 'object', properties: { input: { type: 'string' }, until: { type: 'string' } } },
  output: { schema: { type: 'object' }, render: () => [{ type: 'text', text: 'patched' }] },
  async execute({ input, until }, { agent }) {
    let file
    for (const line of input.split(/\r?\n/)) {
      const [, verb, name] = /^\*\*\* ([A-Za-z ]+): (.+)$/.exec(line.trim()) ?? []
      const path = name && join(agent.session.header.cwd, name)
      if (verb === 'Add File') writeFileSync(path, '')
      else if (verb === 'Delete File') rmSync(path)
      else if (verb === 'Move to') renameSync(file, path)
      else if (line.startsWith('+')) appendFileSync(file, `${line.slice(1)}\n`)
      file = path ?? file
    }
    while (!existsSync(until)) await sleep(20)
    return {}
  },
}

/** The installed tools do not ask this service, so a test gives them absolute paths. */
function letSessionsMove(ctx) {
  const directories = new WeakMap()
  ctx.provide('workingDirectory', { get: session => directories.get(session) ?? session.header.cwd })
  ctx.commands.register({
    name: 'enter',
    description: 'Moves the session',
    handler({ agent, rawInput }) {
      directories.set(agent.session, join(agent.session.header.cwd, rawInput.trim()))
      return { kind: 'success', text: `Entered ${basename(directories.get(agent.session))}` }
    },
  })
}

export function apply(ctx) {
  letSessionsMove(ctx)
  forkWithoutLineage(ctx.agents)
  ctx.tools.register(applyPatch)
  ctx.commands.register({
    name: 'again',
    description: 'Starts a turn with a retry control',
    handler({ agent, rawInput }) {
      const content = [{ type: 'text', text: rawInput.trim() }]
      agent.followup({ id: randomUUID(), role: 'user', content, source: { kind: 'retry' } })
      return { kind: 'success' }
    },
  })
}
