// The HTTP routes and the model's tool. Both pass what they get to Python, which checks it.
import { readdirSync, readFileSync } from 'node:fs'
import { describe } from './events.js'
import { ROUTES } from './page-routes.js'

/** @import { Refusal, ToolArguments } from './protocol.js' */
/** @import { Server } from './server.js' */

const BODY_LIMIT = 1024 * 1024
const HEADERS = { 'content-type': 'application/json', 'cache-control': 'no-store' }

/**
 * The page's modules and style sheet, each with the function that serves it.
 * They are read once, so that an upgrade cannot give a running server another version's page.
 * @returns {[string, () => Promise<Response>][]}
 */
function pageFiles() {
  const folder = new URL('.', import.meta.url)
  return readdirSync(folder).filter(name => /^page[\w-]*\.(js|css)$/.test(name)).map(name => {
    const text = readFileSync(new URL(name, folder), 'utf8')
    const type = `text/${name.endsWith('.css') ? 'css' : 'javascript'}; charset=utf-8`
    return [name, async () => new Response(text, { headers: { ...HEADERS, 'content-type': type } })]
  })
}

/**
 * @param {any} ctx
 * @param {Server} server
 */
export function addRoutes(ctx, server) {
  async function answer(route, request) {
    try {
      const query = Object.fromEntries(new URL(request.url).searchParams)
      const text = (await request.text()).slice(0, BODY_LIMIT + 1) // That is enough for Python to refuse it.
      const { status, body } = await server.request('http', { route, query, body: text })
      return new Response(body, { status, headers: HEADERS })
    } catch (error) {
      /** @type {Refusal} */
      const refusal = { code: 'unavailable', message: error.message }
      return new Response(JSON.stringify(refusal), { status: 503, headers: HEADERS })
    }
  }
  ctx.inject(['connection'], ctx => {
    for (const [route, method] of Object.entries(ROUTES)) {
      const path = `/api/checkpoints.${route}`
      ctx.connection.fetch?.register({ path, methods: [method], requestBody: 'buffered', fetch: r => answer(route, r) })
    }
    for (const [name, respond] of pageFiles()) {
      const path = `/api/checkpoints.files/${name}`
      ctx.connection.fetch?.register({ path, methods: ['GET'], requestBody: 'buffered', fetch: respond })
    }
  })
}

const text = description => ({ type: 'string', description })

/** @type {Record<keyof ToolArguments, object>} */
const PARAMETERS = {
  action: { type: 'string', enum: ['list', 'preview', 'diff', 'restore', 'undo'] },
  turn: { type: 'integer', description: 'For preview' },
  side: { ...text("start: take out only that turn's changes; end: go back to its end"), enum: ['start', 'end'] },
  paths: { type: 'array', items: { type: 'string' }, description: 'For preview: only these, even if left out by default' },
  planId: text('For diff and restore'),
  path: text('For diff'),
  undoId: text('For undo'),
}

const TOOL = {
  name: 'workspace_checkpoint',
  description:
    "Inspect or take back this session's file changes. list shows turns; preview makes a plan; diff shows one of " +
    'its files; restore applies it; undo reverses a restore. The user must approve each write.',
  parameters: { type: 'object', properties: PARAMETERS, required: ['action'] },
  output: {
    schema: { type: 'object', properties: { text: { type: 'string' } } },
    render: (_arguments, { text }) => [{ type: 'text', text }],
  },
}

/**
 * @param {any} ctx
 * @param {Server} server
 */
export function addTool(ctx, server) {
  ctx.inject(['tools', 'approval'], ctx => {
    async function execute(given, { agent, name: toolName, callId, signal }) {
      const session = describe(agent.session)
      const mode = () => ctx.get('sandboxPolicy')?.resolve({ session: agent.session }).mode // It can change meanwhile.
      const reply = await server.request('model.tool', { session, mode: mode(), arguments: given })
      if ('text' in reply) return { text: reply.text }
      const question = { reason: reply.question, displayReason: reply.translations }
      const answer = await ctx.approval.request({ agent, toolName, callId, signal, ...question })
      const outcome = signal?.aborted ? 'cancelled' : answer
      const { text } = await server.request('model.approval', { session, mode: mode(), plan: reply.plan, outcome })
      return { text }
    }
    ctx.tools.register({ ...TOOL, execute })
  })
}
