// dsh-TUI: the command, its key, and the question after a rewind.
import { describe } from './events.js'
import { panelComponent, Printer } from './scene.js'
import { use } from './services.js'
import { addStatus } from './status.js'
import { say } from './words.js'

/** @import { News } from './events.js' */
/** @import { Server } from './server.js' */

/**
 * @typedef {object} State What the command shares with the parts that only dsh-TUI has.
 * @property {News} news
 * @property {string} [key] The key that opens the panel, if the host has granted it.
 * @property {(workspace?: string) => void} [openPanel]
 * @property {(title: string, lines: string[]) => void} [print]
 * @property {(text?: string | null) => void} setStatus
 */

const SCENE = 'checkpoints'
const KEY = 'alt+k'
const QUESTION_MS = 10 * 60 * 1000

/**
 * @param {any} ctx
 * @param {Server} server
 * @param {News} news
 */
export function addTerminal(ctx, server, news) {
  /** @type {State} */
  const state = { news, setStatus() {} }
  addStatus(ctx, server, news, state)

  use(ctx, 'tuiDialogs', (ctx, listen) =>
    listen(news, 'question', async (session, { title, options }) => {
      const chosen = await ctx.tuiDialogs.select({
        title,
        options: options.map(({ label, description }, index) => ({ id: String(index), label, description })),
        timeoutMs: QUESTION_MS,
      })
      const plan = options[Number(chosen)]?.plan
      if (!plan) return
      const applying = server.request('rewind.apply', { session, plan, key: state.key })
      state.setStatus(await applying.then(({ text }) => text, error => `⚠ ${error.message}`))
    }),
  )

  use(ctx, 'tuiScenes', (ctx, listen, inContext) => {
    const Panel = panelComponent(ctx, server, state)
    let content
    const component = props => props.React.createElement(content.component, { ...props, ...content.props })
    function open(component, props) {
      content = { component, props }
      inContext(() => ctx.tuiScenes.open(SCENE))
    }
    ctx.effect(() => ctx.tuiScenes.register({ id: SCENE, component }))
    state.openPanel = workspace => open(Panel, { workspace })
    state.print = (title, lines) => open(Printer, { title, lines })
    listen(server, 'ready', () => server.notify('scene.prepare', {}))
    server.notify('scene.prepare', {})
    addKey(ctx, state)
  })
  return state
}

/**
 * @param {any} ctx
 * @param {State} state
 */
function addKey(ctx, state) {
  use(ctx, 'tuiShortcuts', ctx =>
    ctx.effect(() => {
      const unbind = ctx.tuiShortcuts.register(KEY, { description: say('command'), handler: () => state.openPanel?.() })
      // The host refuses a key that is taken without saying so.
      state.key = ctx.tuiShortcuts.list().some(({ combo }) => combo === KEY) ? KEY : undefined
      return () => {
        state.key = undefined
        unbind()
      }
    }),
  )
}

/**
 * @param {any} ctx
 * @param {Server} server
 * @param {State} state
 */
export function addCommand(ctx, server, state) {
  async function handler({ agent, rawInput }) {
    const [session, input] = [describe(agent.session), rawInput ?? '']
    try {
      const scenes = Boolean(state.openPanel)
      const { lines, open, questions } = await server.request('command', { session, input, scenes, key: state.key })
      for (const question of questions) state.news.emit('question', session, question)
      if (open) state.openPanel?.(open)
      else if (lines.length > 1 && state.print) state.print(`/checkpoints ${input.trim()}`, lines)
      else if (lines.length) return { kind: 'success', text: lines.join('\n') }
      return { kind: 'success' }
    } catch (error) {
      return { kind: 'error', text: error.message }
    }
  }
  const command = { name: 'checkpoints', description: say('command'), input: { hint: '[list | save NAME | help]' }, handler }
  ctx.inject(['commands'], ctx => void ctx.commands.register(command))
}
