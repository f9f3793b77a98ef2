// The entry point in dsh Web's page. The host loads it as a classic script, which cannot import, and serves no other
// file of ours as a module. So the rest, `page.js` and what that imports, comes from a route of `web.js`.

// @ts-expect-error: the host's page defines it
window.__ModuleLoader__.load({
  id: 'dsh-tui-checkpoints-bridge',
  factory: require => ({
    inject: ['slots', 'locale'],
    apply(ctx) {
      // An older host has no uiConversation, and registering there would stop its whole page.
      ctx.inject(['uiConversation'], async ctx => {
        /** @type {typeof import('./page.js')} */
        const page = await import(new URL('api/checkpoints.files/page.js', document.baseURI).href)
        page.start(ctx, require)
      })
    },
  }),
})
