// dsh-TUI: our lines above the prompt. One has the news and what there is to review; the others have warnings.
import { use } from './services.js'

/** @import { News } from './events.js' */
/** @import { Server } from './server.js' */
/** @import { State } from './terminal.js' */

/** @typedef {{ text: string | null | undefined, [style: string]: unknown }} Part */

/**
 * Gives a function that shows texts above the prompt, each with its style.
 * A view wraps its text, where the host's plain status line cuts it off. But all plugins' views share six rows, so
 * the host may refuse ours.
 * @param {any} tuiStatus
 * @param {string} key
 * @param {number} maxRows
 * @param {object} layout
 */
function view(tuiStatus, key, maxRows, layout) {
  let remove
  /** @param {Part[]} given */
  return (...given) => {
    remove?.()
    remove = undefined
    const parts = given.filter(part => part.text)
    if (parts.length === 0) return
    const component = ({ React: { createElement: h }, ui }) => {
      // Every part keeps a row, however long those before it are.
      const box = { flexDirection: 'column', maxWidth: '100%', maxHeight: maxRows - parts.length + 1, overflow: 'hidden' }
      const draw = (/** @type {Part} */ { text, ...style }, key) =>
        h(ui.Box, { key, flexShrink: 0, ...box }, h(ui.Box, { flexShrink: 0 }, h(ui.Text, style, text)))
      return h(ui.Box, layout, parts.map(draw))
    }
    remove =
      tuiStatus.registerView?.({ key, maxRows, component }) ?? tuiStatus.set(key, parts.map(part => part.text).join(' '))
  }
}

/**
 * @param {any} ctx
 * @param {Server} server
 * @param {News} news
 * @param {State} state
 */
export function addStatus(ctx, server, news, state) {
  // These can arrive before the host's service does.
  let problems = [] // The newest comes first. They stay until a turn goes well.
  server.on('problem', ({ text }) => (problems = [...new Set([text, ...problems])].slice(0, 3)))
  news.on('recorded', () => (problems = []))
  server.on('installed', () => (problems = []))
  /** @type {string | null} */
  let notice = null
  server.on('rescue', ({ text }) => (notice = text))

  use(ctx, 'tuiStatus', (ctx, listen, inContext) => {
    const statusView = view(ctx.tuiStatus, 'checkpoints', 3, { flexDirection: 'row', flexWrap: 'wrap', columnGap: 3 })
    const warningView = view(ctx.tuiStatus, 'checkpoints-warnings', 3, { flexDirection: 'column' })
    /** @type {{ text?: string | null, invites?: boolean }} */
    let latest = {}
    /** @type {string | null} */
    let review = null

    function showStatus() {
      const wayIn = state.key ?? '/checkpoints'
      statusView(
        { text: latest.text && (latest.invites && !review ? `${latest.text} · ${wayIn}` : latest.text), dimColor: true },
        { text: review && `${latest.text ? '' : '⟲ '}${review} · ${wayIn}` },
      )
    }
    function showNews(line) {
      latest = line
      showStatus()
    }
    const showWarnings = () =>
      warningView(
        { text: notice && `⟲ ${notice}`, color: 'warning', bold: true },
        { text: problems.map(text => `⚠ ${text}`).join('\n'), color: 'warning' },
      )

    state.setStatus = text => inContext(showNews, { text })
    listen(server, 'status', showNews)
    listen(server, 'review', ({ text }) => {
      review = text
      showStatus()
    })
    listen(server, 'problem', showWarnings)
    listen(server, 'rescue', showWarnings)
    listen(server, 'installed', showWarnings)
    listen(news, 'recorded', showWarnings)
    listen(server, 'ready', () => server.notify('terminal.found', {}))
    server.notify('terminal.found', {})
    showWarnings()
  })
}
