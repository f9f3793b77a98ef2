// Reaches dsh-TUI's services, each of which works only in the async context in which it was handed over.
import { AsyncLocalStorage } from 'node:async_hooks'

/** The part of the plugin that uses a service is left out on a host where one of these is gone. */
const METHODS = {
  tuiDialogs: ['select'],
  tuiScenes: ['register', 'open'],
  tuiShortcuts: ['register', 'list'],
  tuiStatus: ['set'],
}

/**
 * @typedef {<Events extends Record<keyof Events, any[]>, Name extends keyof Events>(
 *   emitter: import('node:events').EventEmitter<Events>, event: Name, listener: (...details: Events[Name]) => void
 * ) => void} Listen
 */

/**
 * Calls `setUp` once the host has the service, if that has all its `METHODS`.
 * @param {any} ctx
 * @param {string} service
 * @param {(ctx: any, listen: Listen, inContext: Function) => void} setUp
 */
export function use(ctx, service, setUp) {
  ctx.inject([service], ctx => {
    if (METHODS[service]?.some(method => typeof ctx[service][method] !== 'function')) return
    const inContext = AsyncLocalStorage.snapshot()
    const listen = (emitter, event, listener) =>
      ctx.effect(() => {
        const bound = (...details) => inContext(listener, ...details)
        emitter.on(event, bound)
        return () => emitter.off(event, bound)
      })
    setUp(ctx, listen, inContext)
  })
}
