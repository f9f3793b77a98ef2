// Stands in for plugins that were there first: they hold all six rows of status views, and our key.
export const inject = ['tuiStatus', 'tuiShortcuts']

export function apply(ctx) {
  for (const key of ['crowd-1', 'crowd-2']) ctx.tuiStatus.registerView({ key, maxRows: 3, component: () => null })
  ctx.tuiShortcuts.register('alt+k', { description: 'Does nothing', handler() {} })
}
