// dsh-TUI: the full-screen scene that draws the panel's frames, and does what the panel leaves to the host.
import { commentSender } from './comments.js'
import { fillPrompt } from './composer.js'
import { describe } from './events.js'

/** @import { Frame, SceneClosed, SceneInput } from './protocol.js' */
/** @import { Server } from './server.js' */
/** @import { State } from './terminal.js' */

const MOUSE = { left: 0, wheelUp: 64, wheelDown: 65 }

let scenesOpened = 0

const mouse = (button, { localCol, localRow }, end = 'M') => `\x1b[<${button};${localCol + 1};${localRow + 1}${end}`

/**
 * Rewinds the conversation to before the turn that began with the event `seq`, and gives that turn's typed prompt.
 * It goes by the session's log, since the rows on screen lack cleared turns and those with no typed prompt.
 * @returns {Promise<string | null>} Null if the host could not rewind.
 */
async function rewindTo(channel, seq) {
  const events = channel.traceEvents().filter(event => event.seq >= seq)
  if (events[0]?.type !== 'turn/start' || events[0].seq !== seq) return null
  const isTyped = event => event.type === 'user/message' && event.data.source?.kind === 'user'
  const first = events.find(event => isTyped(event) || event.type === 'step/end' || event.type === 'turn/end')
  // The blocks after the first hold the files that the prompt mentions.
  const text = first && isTyped(first) ? first.data.content.find(block => block.type === 'text')?.text : undefined
  return channel.rewindTo({ seq, text: text ?? '' })
}

/**
 * @param {any} ctx
 * @param {Server} server
 * @param {State} state
 */
export function panelComponent(ctx, server, state) {
  const sendComments = commentSender(ctx, server)

  return function Panel({ React, ui, channel, close, workspace }) {
    const { columns, rows } = ui.useTerminalSize()
    const [theme] = ui.useTheme()
    const [lines, setLines] = React.useState([])
    const [scene] = React.useState(() => ++scenesOpened)
    /** @param {Omit<SceneInput, 'scene'>} input */
    const send = input => server.notify('scene.input', { scene, ...input })

    React.useEffect(() => {
      const agent = ctx.get('agents').get(channel.agentId)
      /** @type {string | null | undefined} */
      let prompt
      /** @param {Frame} frame */
      const draw = frame =>
        frame.scene === scene &&
        setLines(old => Array.from({ length: frame.height }, (_, y) => frame.lines[y] ?? old[y] ?? ''))
      /** @param {SceneClosed} ending */
      async function end({ scene: ended, text, rewind, handover }) {
        if (ended !== scene) return
        if (handover) return leave(sendComments(agent, handover) ? text : handover.failureText)
        if (rewind) prompt = await rewindTo(channel, rewind.seq).catch(() => null)
        leave(rewind && prompt === null ? rewind.failureText : text)
      }
      function leave(text) {
        close()
        if (text) state.setStatus(text)
      }
      const abandon = () => close()
      server.on('scene.frame', draw).on('scene.closed', end).on('exit', abandon)
      const session = describe(agent.session)
      server
        .request('scene.open', { scene, session, key: state.key, size: [columns, rows], theme, workspace })
        .catch(error => leave(`⚠ ${error.message}`))
      return () => {
        server.off('scene.frame', draw).off('scene.closed', end).off('exit', abandon)
        send({ close: true })
        // The prompt exists only once the scene has gone. If it cannot be filled, the status line still quotes the text.
        if (prompt) fillPrompt(prompt).catch(() => {})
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
 * Adds lines to the transcript, and closes at once.
 * The host flattens a command's own reply into one short-lived line, and only a scene is handed the transcript.
 */
export function Printer({ React, channel, close, title, lines }) {
  React.useEffect(() => {
    channel.pushLocal(title, lines)
    close()
  }, [])
  return null
}
