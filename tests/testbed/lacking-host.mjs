// Stands in for a host that has dropped something: `members` leave their services, and `events` never reach the plugin.
export const inject = ['tools']

export function apply(ctx, { members = [], events = [] }) {
  for (const [service, member] of members.map(name => name.split('.'))) {
    ctx.inject([service], ctx => void (Object.getPrototypeOf(ctx[service])[member] = undefined))
  }
  ctx.on('internal/dispatch', (_mode, name) => {
    if (!events.includes(name)) return
    const hooks = ctx.events._hooks
    hooks[name] = hooks[name]?.filter(hook => hook.ctx.fiber.name !== 'dsh-tui-checkpoints-bridge')
  })
}
