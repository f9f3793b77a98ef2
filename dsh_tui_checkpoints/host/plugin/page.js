// Puts our parts into dsh Web's page: a row under each turn, and a dock above the prompt box.
import { Dock } from './page-dock.js'
import { connect } from './page-host.js'
import { Row } from './page-row.js'
import { WORDS } from './page-words.js'

export function start(ctx, require) {
  connect(ctx, require)
  ctx.effect(() => {
    const href = new URL('page.css', import.meta.url).href
    const link = Object.assign(document.createElement('link'), { rel: 'stylesheet', href })
    document.head.append(link)
    return () => link.remove()
  })
  ctx.effect(() => ctx.locale.register('checkpoints', WORDS))
  const slots = [
    { name: 'conversation.chat.turnTail', component: Row, order: 100 },
    // The queue of waiting prompts has the order 20 in the dock, and must stay next to the prompt box.
    { name: 'conversation.input.dock', component: Dock, order: -10 },
  ]
  for (const { name, component, order } of slots) {
    ctx.slots.inject(name, () => ctx.slots.register({ name, order, id: 'checkpoints', locale: 'checkpoints' }, component))
  }
}
