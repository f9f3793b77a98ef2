// The HTTP routes and the model's tool. Both pass what they get to Python, which checks it.
import { describe } from './events.js'

const ROUTES = { turns: 'GET', plan: 'POST', diff: 'GET', restore: 'POST', undo: 'POST' }
const BODY_LIMIT = 1024 * 1024
const HEADERS = { 'content-type': 'application/json', 'cache-control': 'no-store' }

export function addRoutes(ctx, server) {
  async function answer(route, request) {
    try {
      const query = Object.fromEntries(new URL(request.url).searchParams)
      const text = (await request.text()).slice(0, BODY_LIMIT + 1) // enough for Python to refuse
      const { status, body } = await server.request('http', { route, query, body: text })
      return new Response(body, { status, headers: HEADERS })
    } catch (error) {
      const body = JSON.stringify({ code: 'unavailable', message: error.message })
      return new Response(body, { status: 503, headers: HEADERS })
    }
  }
  ctx.inject(['connection'], ctx => {
    for (const [route, method] of Object.entries(ROUTES)) {
      const path = `/api/checkpoints.${route}`
      ctx.connection.fetch?.register({ path, methods: [method], requestBody: 'buffered', fetch: r => answer(route, r) })
    }
  })
}

const text = description => ({ type: 'string', description })

const TOOL = {
  name: 'workspace_checkpoint',
  description:
    "Inspect or take back this session's file changes. list shows turns; preview makes a plan; diff shows one of " +
    'its files; restore applies it; undo reverses a restore. The user must approve each write.',
  parameters: {
    type: 'object',
    properties: {
      action: { type: 'string', enum: ['list', 'preview', 'diff', 'restore', 'undo'] },
      turn: { type: 'integer', description: 'For preview' },
      side: { ...text("start: take out only that turn's changes; end: go back to its end"), enum: ['start', 'end'] },
      paths: { type: 'array', items: { type: 'string' }, description: 'For preview: only these' },
      planId: text('For diff and restore'),
      path: text('For diff'),
      undoId: text('For undo'),
    },
    required: ['action'],
  },
  output: {
    schema: { type: 'object', properties: { text: { type: 'string' } } },
    render: (_arguments, { text }) => [{ type: 'text', text }],
  },
}

export function addTool(ctx, server) {
  ctx.inject(['tools', 'approval'], ctx => {
    async function execute(given, { agent, name: toolName, callId, signal }) {
      const caller = () => ({
        session: describe(agent.session),
        mode: ctx.get('sandboxPolicy')?.resolve({ session: agent.session }).mode,
      })
      const { text, plan, question } = await server.request('model.tool', { ...caller(), arguments: given })
      if (!plan) return { text }
      const outcome = await ctx.approval.request({ agent, toolName, callId, reason: question, signal })
      return server.request('model.approval', { ...caller(), plan, outcome: signal?.aborted ? 'cancelled' : outcome })
    }
    ctx.tools.register({ ...TOOL, execute })
  })
}
