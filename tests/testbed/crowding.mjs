// Stands in for plugins that were there first: they hold all six rows of status views.
export const inject = ['tuiStatus']

export function apply(ctx) {
  for (const key of ['crowd-1', 'crowd-2']) ctx.tuiStatus.registerView({ key, maxRows: 3, component: () => null })
}
