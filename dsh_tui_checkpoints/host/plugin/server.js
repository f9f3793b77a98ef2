// The resident Python process: starts it, speaks JSON-RPC to it, and replaces it when it dies or freezes.
import { spawn } from 'node:child_process'
import { EventEmitter } from 'node:events'
import { tmpdir } from 'node:os'
import { createInterface } from 'node:readline'
import { say } from './words.js'

/** @import { Hello, Methods, Notifications, Welcome } from './protocol.js' */

const PING_MS = 2000
const FROZEN_AFTER_PINGS = 4
const RESTARTS = 3 // After this many in a row, it waits for the next turn.
const BACKLOG = 200 // At most this many events are kept for a process that has yet to start.

/** @type {new () => EventEmitter<Notifications & { ready: [], exit: [] }>} */
const Emitter = EventEmitter

/** Emits the server's notifications by name, `problem` for its own failures too, `ready` and `exit`. */
export class Server extends Emitter {
  timeoutMs = 30000
  /** @type {string | undefined} Why nothing can be recorded just now. */
  failure
  #config
  #installation
  #child
  #ready = false
  #stopped = false
  #deaths = 0
  #silentPings = 0
  #watchdog
  #nextId = 1
  /** The requests that have no reply yet, by id. */
  #open = new Map()

  constructor(config, installation) {
    super()
    this.#config = config
    this.#installation = installation
  }

  start() {
    if (this.#child || this.#stopped) return
    let lastError = ''
    const child = spawn(this.#installation.python() ?? 'python3', ['-P', '-m', 'dsh_tui_checkpoints', 'serve'], {
      cwd: tmpdir(),
      detached: process.platform !== 'win32', // Ctrl-C in the terminal is meant for the host.
      env: { ...process.env, PYTHONHOME: undefined, PYTHONPATH: undefined },
      windowsHide: true,
    })
    this.#child = child
    this.#silentPings = 0
    this.#watchdog = setInterval(() => this.#checkPulse(), PING_MS).unref()
    child.stdin.on('error', () => {}) // The `close` event reports it.
    createInterface({ input: child.stderr }).on('line', line => (lastError = line.trim().slice(0, 200) || lastError))
    createInterface({ input: child.stdout }).on('line', line => this.#receive(line))
    child.on('error', error => this.#died(child, error.message))
    child.on('close', (code, signal) => this.#died(child, signal ?? (lastError || `status ${code}`)))
    /** @type {Hello} */
    const params = { config: this.#config, host: process.pid }
    this.#write({ id: 'hello', method: 'hello', params })
  }

  /** Starts again after a failure, in case its cause has been mended. */
  retry() {
    this.#deaths = Math.min(this.#deaths, RESTARTS)
    this.start()
  }

  stop() {
    this.#stopped = true
    const child = this.#child
    if (!child) return
    child.stdin.end() // It finishes what is queued, closes its running turns, and exits.
    const timer = setTimeout(() => child.kill('SIGKILL'), 10000).unref()
    child.once('close', () => clearTimeout(timer))
  }

  /**
   * Sends a request that fails if the process dies.
   * @template {keyof Methods} M
   * @param {M} method
   * @param {Methods[M]['params']} params
   * @returns {Promise<Methods[M]['result']>}
   */
  request(method, params) {
    if (method !== 'model.note') this.retry()
    return this.#enqueue({ method, params })
  }

  /**
   * Sends an event, again after a restart if need be. Never fails: it gives undefined instead.
   * @template {keyof Methods} M
   * @param {M} method
   * @param {Methods[M]['params']} params
   * @returns {Promise<Methods[M]['result'] | undefined>}
   */
  event(method, params) {
    return this.#enqueue({ method, params, happenedAt: performance.now(), resend: true }).catch(() => undefined)
  }

  /**
   * Sends a request that needs no reply, unless the process is not ready.
   * @template {keyof Methods} M
   * @param {M} method
   * @param {Methods[M]['params']} params
   */
  notify(method, params) {
    if (this.#ready) this.#write({ method, params })
  }

  #enqueue(entry) {
    return new Promise((resolve, reject) => {
      const id = this.#nextId++
      this.#open.set(id, { ...entry, resolve, reject })
      if (this.#ready) this.#send(id)
      else if (!this.#child) this.#giveUp(this.failure ?? say('failed'))
    })
  }

  #send(id) {
    const { method, params, happenedAt } = this.#open.get(id)
    /** @type {Partial<Methods['turn.end']['params']>} */
    const times = happenedAt === undefined ? {} : { happenedAt, sentAt: performance.now() }
    this.#write({ id, method, params: { ...params, ...times } })
  }

  /** @param {{ id?: number | string, method: keyof Methods, params?: unknown }} message */
  #write(message) {
    this.#child?.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`)
  }

  #receive(line) {
    this.#silentPings = 0
    let message
    try {
      message = JSON.parse(line)
    } catch {
      return // Python's start-up can print other things.
    }
    if (message?.method) return void this.emit(message.method, message.params)
    if (message?.id === 'hello') return this.#greeted(message)
    const entry = this.#open.get(message?.id)
    if (!entry) return
    this.#open.delete(message.id)
    if (this.#open.size === 0) this.#deaths = 0
    if (message.error) entry.reject(new Error(message.error.message))
    else entry.resolve(message.result)
  }

  /** @param {{ result: Welcome, error?: { message: string } }} reply */
  #greeted({ result, error }) {
    if (error) return this.#died(this.#child, error.message)
    if (!this.#installation.isCurrent(result.source)) {
      this.stop()
      return this.#fail(say('upgraded'))
    }
    this.timeoutMs = result.timeoutMs
    this.failure = undefined
    this.#ready = true
    for (const id of this.#open.keys()) this.#send(id)
    this.emit('ready')
  }

  #checkPulse() {
    if (this.#open.size === 0 && this.listenerCount('scene.frame') === 0) return
    const patience = this.#ready ? FROZEN_AFTER_PINGS : 4 * FROZEN_AFTER_PINGS // A cold start can be slow.
    if (++this.#silentPings > patience) this.#died(this.#child, say('frozen'))
    else this.#write({ id: 'ping', method: 'ping' })
  }

  #died(child, cause) {
    if (child !== this.#child) return
    child.kill('SIGKILL')
    child.stdout?.destroy()
    clearInterval(this.#watchdog)
    const wasReady = this.#ready
    this.#child = undefined
    this.#ready = false
    this.emit('exit')
    if (this.#stopped) return this.#giveUp(this.failure ?? say('failed', cause))
    if (!wasReady || ++this.#deaths > RESTARTS) return this.#fail(say('failed', cause))
    this.#giveUp(say('restarted', cause), entry => entry.resend)
    this.emit('problem', { text: say('restarted', cause) })
    this.start()
  }

  #fail(text) {
    if (text !== this.failure) this.emit('problem', { text })
    this.failure = text
    this.#giveUp(text)
  }

  /** Fails the open requests. The end of a turn is kept for the next process, or the turn would seem to run on. */
  #giveUp(text, keep) {
    for (const [id, entry] of this.#open) {
      if (keep?.(entry)) continue
      entry.reject(new Error(text))
      const matters = entry.method === 'turn.end' || entry.method === 'turn.release'
      if (!matters || this.#open.size > BACKLOG) this.#open.delete(id)
    }
  }
}
