// Tests that the host has what the plugin hooks into, since a newer one may drop any of it without an error.

/** @typedef {{ recording: string[], showing: string[] }} Missing The names that are gone, by what needs them. */

const RECORDING = ['sessions', 'tools'] // The sources of the events that events.js and calls.js follow.
const SHOWING = ['commands.register', 'tools.register']
/** A front end is known by any one of its `signs`, and must then have all its `needs`. */
const FRONT_ENDS = [
  {
    signs: ['tuiScenes', 'tuiStatus', 'tuiDialogs', 'tuiThemes'],
    needs: ['agents.get', 'tuiScenes.register', 'tuiScenes.open', 'tuiStatus.set', 'tuiDialogs.select'],
  },
  { signs: ['connection', 'clientModules'], needs: ['connection.fetch.register'] },
  { signs: ['approval'], needs: ['approval.request'] },
]

/** The hooks that have fired. This outlives the plugin's restart after a change to its settings. */
const seen = new Set()

/**
 * Calls `report` once the host has started, and again when a hook proves to be gone.
 * @param {any} ctx
 * @param {(missing: Missing) => void} report
 */
export function watchSeams(ctx, report) {
  const silentHooks = new Set()

  function has(seam) {
    const [service, ...members] = seam.split('.')
    return Boolean(members.reduce((owner, member) => owner?.[member], ctx.get(service)))
  }

  function check() {
    const needs = FRONT_ENDS.filter(({ signs }) => signs.some(has)).flatMap(({ needs }) => needs)
    const absent = seams => seams.filter(seam => !has(seam))
    report({ recording: [...absent(RECORDING), ...silentHooks], showing: absent([...SHOWING, ...needs]) })
  }

  // A host does not say which hooks it has. One is known to be gone when another fires that should have followed it.
  function expect(hook) {
    if (seen.has(hook) || silentHooks.has(hook)) return
    silentHooks.add(hook)
    check()
  }

  // An agent can add the plugin in the middle of a turn, and of a call.
  const isMidTurn = ctx.get('agents')?.list?.().some(agent => agent.status === 'running')
  if (isMidTurn) for (const hook of ['turn/start', 'tools/execute']) seen.add(hook)

  function beforeTool(_exec, next) {
    seen.add('tools/execute')
    expect('turn/start')
    return next()
  }
  ctx.on('tools/pre-execute', beforeTool, { prepend: true })
  ctx.on('tools/execute', beforeTool, { prepend: true })
  ctx.on('session/event', (_session, { type, data, surfaceOp }) => {
    if (type === 'turn/start') seen.add(type)
    // A call that failed may never have begun, and compaction rewrites the results of earlier runs.
    const isNewResult = type === 'tool/result' && surfaceOp === 'append'
    if (isNewResult && !(data.message?.isError || data.message?.content?.[0]?.isError)) expect('tools/execute')
  })
  ctx.inject(['appReady'], ctx => ctx.effect(() => ctx.appReady.onReady(check)))
}
