// The resident Python process: starts it, speaks JSON-RPC to it, and replaces it when it dies or freezes.
import { spawn } from 'node:child_process'
import { EventEmitter } from 'node:events'
import { tmpdir } from 'node:os'
import { createInterface } from 'node:readline'
import { commandFor, dshHome } from './folders.js'
import { language, phrase, say } from './words.js'

/** @import { Hello, HostFacts, Methods, Notifications, Welcome } from './protocol.js' */
/** @import { Phrase } from './words.js' */

const PING_MS = 2000
const FROZEN_AFTER_PINGS = 4
const RESTARTS = 3 // After this many in a row, it waits for the next turn.
const BACKLOG = 200 // At most this many events are kept for a process that has yet to start.

const endsWaiting = ({ method }) => method === 'turn.end' || method === 'turn.release'

/**
 * @typedef {object} Installation Where Python comes from.
 * @property {() => string | undefined} python
 * @property {(source: string) => boolean} isCurrent Whether the plugin in that folder is the one that is running.
 * @property {(check: boolean, progress: (words: Phrase) => void) => Promise<Phrase | undefined>} [prepare] Finds or
 *   builds the private environment, and gives the reason if that fails. With `check`, a broken one is built again.
 */

/** @type {new () => EventEmitter<Notifications & { ready: [], exit: [], installed: [], failed: [] }>} */
const Emitter = EventEmitter

/**
 * Emits the server's notifications by name, `problem` and `status` for its own news too, `ready` and `exit`.
 * `installed` says that an environment has been built, and `failed` that `failure` will last.
 */
export class Server extends Emitter {
  timeoutMs = 30000
  /** @type {Phrase | undefined} */
  #failure
  /** @type {'looking' | 'building' | 'failed' | undefined} The private environment's state, until it can be used. */
  #setup
  #hasChecked = false
  /** @type {string[]} */
  #warnings = []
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

  /** @param {Installation} installation */
  constructor(config, installation) {
    super()
    this.#config = config
    this.#installation = installation
  }

  /** A listener calls the host, which may lack what it calls. That must stop neither the others nor the agent. */
  emit(name, ...details) {
    for (const listener of this.rawListeners(name)) {
      try {
        Reflect.apply(listener, this, details)
      } catch {
        // seams.js tells the user what is missing.
      }
    }
    return this.listenerCount(name) > 0
  }

  /** Why nothing can be recorded just now. */
  get failure() {
    return this.#failure?.()
  }

  get command() {
    return commandFor(this.#installation.prepare ? undefined : this.#installation.python())
  }

  /** Shows warnings about the host. The server gets them too, since dsh Web shows only what it says. */
  warn(warnings) {
    this.#warnings = warnings
    for (const text of warnings) this.emit('problem', { text })
    this.#sendFacts()
  }

  #sendFacts() {
    /** @type {HostFacts} */
    const params = { language: language(), warnings: this.#warnings }
    this.#write({ method: 'host.facts', params })
  }

  start() {
    if (this.#child || this.#stopped || this.#setup) return
    if (this.#installation.prepare && !this.#installation.python()) this.#prepare(false)
    else this.#spawn()
  }

  async #prepare(check) {
    this.#setup = 'looking'
    this.#hasChecked = check
    let built = false
    const failure = await this.#installation.prepare?.(check, words => {
      built = true
      this.#setup = 'building'
      this.#failure = words
      this.#giveUp(words)
      this.#show(`⟲ ${words()}`)
    })
    this.#setup = failure && 'failed'
    if (this.#stopped) return this.#giveUp(phrase('off'))
    if (failure) {
      this.#show(null)
      return this.#fail(failure)
    }
    if (built) this.emit('installed')
    this.#failure = undefined
    this.#spawn()
    if (built) this.#show(`⟲ ${say('ready')}`)
  }

  #show(text) {
    this.emit('status', { text, invites: false })
  }

  #spawn() {
    let lastError = ''
    const child = spawn(this.#installation.python() ?? 'python3', ['-P', '-m', 'dsh_tui_checkpoints', 'serve'], {
      cwd: tmpdir(),
      detached: process.platform !== 'win32', // Ctrl-C in the terminal is meant for the host.
      env: { ...process.env, DSH_HOME: dshHome(), PYTHONHOME: undefined, PYTHONPATH: undefined },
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
    this.#sendFacts()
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
    // A build that failed is tried again only when the user asks, so that its failure is told once.
    if (method === 'command' && this.#setup === 'failed') this.#prepare(true)
    else if (method !== 'model.note') this.retry()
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
      else if (!this.#child && this.#setup !== 'looking') this.#giveUp(this.#failure ?? phrase('off'))
    })
  }

  #send(id) {
    const { method, params, happenedAt } = this.#open.get(id)
    if (method === 'turn.start' || method === 'command') this.#sendFacts() // The user may have changed the language.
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
      return this.#fail(phrase('upgraded'))
    }
    this.timeoutMs = result.timeoutMs
    this.#failure = undefined
    this.#hasChecked = false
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
    if (this.#stopped) return this.#giveUp(this.#failure ?? phrase('off'))
    if (!wasReady && this.#installation.prepare && !this.#hasChecked) return void this.#prepare(true)
    if (!wasReady || ++this.#deaths > RESTARTS) return this.#fail(phrase('failed', cause, this.command))
    this.#giveUp(phrase('restarted', cause), entry => entry.resend)
    this.emit('problem', { text: say('restarted', cause) })
    this.start()
  }

  /** @param {Phrase} words */
  #fail(words) {
    if (words() !== this.failure) this.emit('problem', { text: words() })
    this.#failure = words
    this.emit('failed')
    this.#giveUp(words)
  }

  /**
   * Fails the open requests, a browser's in its own language. The end of a turn is kept for the next process, or the
   * turn would seem to run on.
   * @param {Phrase} words
   * @param {(entry: any) => boolean} [keep]
   */
  #giveUp(words, keep) {
    for (const [id, entry] of this.#open) {
      if (keep?.(entry)) continue
      entry.reject(new Error(words(entry.params?.query?.lang)))
      const matters = this.#setup ? entry.resend : endsWaiting(entry)
      if (!matters || this.#open.size > BACKLOG) this.#open.delete(id)
    }
    if (this.#setup) this.#dropUnprotectedTurns()
  }

  /** A turn that has run no tool by the time the environment is built is recorded whole. Any other is not recorded. */
  #dropUnprotectedTurns() {
    const sessions = new Set([...this.#open.values()].filter(endsWaiting).map(entry => entry.params.session.id))
    for (const [id, { method, params }] of this.#open) {
      if (sessions.has(params.session.id) && method !== 'session.created') this.#open.delete(id)
    }
  }
}
