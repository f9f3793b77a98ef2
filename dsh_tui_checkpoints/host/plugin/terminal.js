// dsh-TUI: the command, the scene that draws Python's frames, the status lines and the question after a rewind.
import { AsyncLocalStorage } from 'node:async_hooks'
import { describe } from './events.js'
import { say } from './words.js'

/** @import { News } from './events.js' */
/** @import { Frame, Rewind, SceneClosed, SceneInput, SessionInfo } from './protocol.js' */
/** @import { Server } from './server.js' */

/**
 * @typedef {object} State What the command shares with the parts that only dsh-TUI has.
 * @property {SessionInfo} [session] The session in which the command was last used.
 * @property {() => void} [openScene]
 * @property {(text?: string | null) => void} setStatus
 */

const SCENE = 'checkpoints'
const QUESTION_MS = 10 * 60 * 1000
const MOUSE = { left: 0, wheelUp: 64, wheelDown: 65 }

let scenesOpened = 0

const mouse = (button, { localCol, localRow }, end = 'M') => `\x1b[<${button};${localCol + 1};${localRow + 1}${end}`

/**
 * @param {Server} server
 * @param {State} state
 */
function sceneComponent(server, state) {
  /**
   * @param {any} props
   * @param {string} text
   * @param {Rewind | null} [rewind]
   */
  async function finish({ channel, close }, text, rewind) {
    if (rewind) {
      const row = channel.rows.find(row => row.kind === 'user' && row.seq > (rewind.seq ?? Infinity))
      const prompt = row && (await channel.rewindTo(row).catch(() => null))
      if (typeof prompt !== 'string') text = rewind.failureText
    }
    close()
    if (text) state.setStatus(text)
  }

  return function Scene(props) {
    const { React, ui } = props
    const { columns, rows } = ui.useTerminalSize()
    const [theme] = ui.useTheme()
    const [lines, setLines] = React.useState([])
    const [scene] = React.useState(() => ++scenesOpened)
    /** @param {Omit<SceneInput, 'scene'>} input */
    const send = input => server.notify('scene.input', { scene, ...input })

    React.useEffect(() => {
      /** @param {Frame} frame */
      const draw = frame =>
        frame.scene === scene &&
        setLines(old => Array.from({ length: frame.height }, (_, y) => frame.lines[y] ?? old[y] ?? ''))
      /** @param {SceneClosed} ending */
      const end = ending => ending.scene === scene && finish(props, ending.text, ending.rewind)
      const close = () => props.close()
      server.on('scene.frame', draw).on('scene.closed', end).on('exit', close)
      const session = /** @type {SessionInfo} */ (state.session)
      server.request('scene.open', { scene, session, size: [columns, rows], theme }).catch(error => finish(props, error.message))
      return () => {
        server.off('scene.frame', draw).off('scene.closed', end).off('exit', close)
        send({ close: true })
      }
    }, [])
    React.useEffect(() => send({ size: [columns, rows] }), [columns, rows])
    ui.useInput((_input, key, { isPasted, keypress }) => {
      if (key.wheelUp || key.wheelDown) return
      send(isPasted ? { paste: keypress.sequence.slice(0, 4096) } : { keys: keypress.sequence })
    })

    const row = (line, key) => React.createElement(ui.Box, { key, height: 1 }, React.createElement(ui.Ansi, null, line))
    const onClick = event => send({ keys: mouse(MOUSE.left, event) + mouse(MOUSE.left, event, 'm') })
    const onWheel = event => send({ keys: mouse(event.deltaY < 0 ? MOUSE.wheelUp : MOUSE.wheelDown, event) })
    return React.createElement(ui.Box, { flexDirection: 'column', width: columns, onClick, onWheel }, lines.map(row))
  }
}

/**
 * @typedef {<Events extends Record<keyof Events, any[]>, Name extends keyof Events>(
 *   emitter: import('node:events').EventEmitter<Events>, event: Name, listener: (...details: Events[Name]) => void
 * ) => void} Listen
 */

/**
 * Each of dsh-TUI's services works only in the async context in which it was handed over.
 * @param {any} ctx
 * @param {string} service
 * @param {(ctx: any, listen: Listen, inContext: Function) => void} setUp
 */
function use(ctx, service, setUp) {
  ctx.inject([service], ctx => {
    const inContext = AsyncLocalStorage.snapshot()
    const listen = (emitter, event, listener) =>
      ctx.effect(() => {
        const bound = (...details) => inContext(listener, ...details)
        emitter.on(event, bound)
        return () => emitter.off(event, bound)
      })
    setUp(ctx, listen, inContext)
  })
}

/**
 * @param {any} ctx
 * @param {Server} server
 * @param {News} news
 */
export function addTerminal(ctx, server, news) {
  /** @type {State} */
  const state = { setStatus() {} }
  let problems = [] // The newest comes first. They stay until a turn goes well.
  server.on('problem', ({ text }) => (problems = [...new Set([text, ...problems])].slice(0, 3)))
  news.on('recorded', () => (problems = []))
  /** @type {string | null} */
  let notice = null
  server.on('rescue', ({ text }) => (notice = text))

  use(ctx, 'tuiStatus', (ctx, listen, inContext) => {
    /** A view wraps its text, where a plain status line would be cut off. Each part of it is a text with its style. */
    function view(key, maxRows) {
      let remove
      return (...given) => {
        remove?.()
        const parts = given.filter(part => part.text)
        const component = ({ React: { createElement: h }, ui }) => {
          // Every part keeps a row, however long those before it are.
          const box = { flexDirection: 'column', flexShrink: 0, maxHeight: maxRows - parts.length + 1, overflow: 'hidden' }
          const draw = ({ text, ...style }, key) =>
            h(ui.Box, { key, ...box }, h(ui.Box, { flexShrink: 0 }, h(ui.Text, style, text)))
          return h(ui.Box, { flexDirection: 'column' }, parts.map(draw))
        }
        remove = parts.length ? ctx.tuiStatus.registerView({ key, maxRows, component }) : undefined
      }
    }
    // All plugins' views share six rows, so the notice and the problems take their three together.
    const [statusView, warningView] = [view('checkpoints', 2), view('checkpoints-warnings', 3)]
    const status = text => statusView({ text, dimColor: true })
    const showWarnings = () =>
      warningView(
        { text: notice && `⟲ ${notice}`, color: 'warning', bold: true },
        { text: problems.map(text => `⚠ ${text}`).join('\n'), color: 'warning' },
      )
    state.setStatus = text => inContext(status, text)
    listen(server, 'status', ({ text }) => status(text))
    listen(server, 'problem', showWarnings)
    listen(server, 'rescue', showWarnings)
    listen(news, 'recorded', showWarnings)
    showWarnings()
  })

  use(ctx, 'tuiDialogs', (ctx, listen) =>
    listen(news, 'question', async (session, { plan, title, options }) => {
      /** @type {typeof options[0]['id']} */
      const chosen = await ctx.tuiDialogs.select({
        title,
        options: options.map(({ id, label, description }) => ({ id, label, description })),
        timeoutMs: QUESTION_MS,
      })
      if (chosen !== 'restore') return
      const restoring = server.request('rewind.restore', { session, plan })
      state.setStatus(await restoring.then(({ text }) => text, error => `⚠ ${error.message}`))
    }),
  )

  use(ctx, 'tuiScenes', (ctx, listen, inContext) => {
    ctx.effect(() => ctx.tuiScenes.register({ id: SCENE, component: sceneComponent(server, state) }))
    state.openScene = () => inContext(() => ctx.tuiScenes.open(SCENE))
    listen(server, 'ready', () => server.notify('scene.prepare', {}))
    server.notify('scene.prepare', {})
  })
  return state
}

/**
 * @param {any} ctx
 * @param {Server} server
 * @param {State} state
 */
export function addCommand(ctx, server, state) {
  async function handler({ agent, rawInput }) {
    state.session = describe(agent.session)
    try {
      const scenes = Boolean(state.openScene)
      const { open, text } = await server.request('command', { session: state.session, input: rawInput ?? '', scenes })
      if (open) state.openScene?.()
      return text ? { kind: 'success', text } : { kind: 'success' }
    } catch (error) {
      return { kind: 'error', text: error.message }
    }
  }
  const command = { name: 'checkpoints', description: say('command'), input: { hint: '[save NAME]' }, handler }
  ctx.inject(['commands'], ctx => void ctx.commands.register(command))
}
