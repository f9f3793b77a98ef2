// Keeps a session's rows true to the store, which other tabs, programs and subagents change too. A route cannot call
// the page, so the page asks: one request for all the rows that it shows, for as long as it is visible.
import { React } from './page-host.js'
import { call } from './page-requests.js'

/** @import { Translate } from './page-host.js' */
/** @import { Refusal, RowsReply } from './protocol.js' */

/**
 * @typedef {object} Known
 * @property {number[]} asked The turns that `reply` answers for. One that has no row there is not recorded.
 * @property {Omit<RowsReply, 'truncated'>} reply
 * @property {Refusal} [error] Why the last request failed. `reply` is then an earlier one.
 */

const POLL_MS = 1500
/** @type {Known} */
const NOTHING = { asked: [], reply: { rows: [], revision: '', problem: null, hasMoved: false } }

/** @type {Map<string, Follower>} By session id. */
const followers = new Map()

/** Asks about one session, for all the components that show a part of it. */
class Follower {
  known = NOTHING
  /** @type {Set<{ t: Translate, turn?: number, show: (known: Known) => void }>} */
  listeners = new Set()
  #sessionId
  #timer
  #asking = false
  #askAgain = false

  constructor(sessionId) {
    this.#sessionId = sessionId
  }

  /** Rows that appear together share one request. */
  askIn(ms) {
    clearTimeout(this.#timer)
    if (this.#asking) this.#askAgain = true
    else this.#timer = setTimeout(() => this.#ask(), ms)
  }

  async #ask() {
    const listeners = [...this.listeners]
    if (listeners.length === 0) return void followers.delete(this.#sessionId)
    if (document.hidden) return this.askIn(POLL_MS)
    this.#asking = true
    this.#askAgain = false
    const known = await this.#read(listeners[0].t, listeners.flatMap(({ turn }) => turn ?? []))
    this.#asking = false
    if (JSON.stringify(known) !== JSON.stringify(this.known)) {
      this.known = known
      for (const { show } of this.listeners) show(known)
    }
    this.askIn(this.#askAgain ? 0 : POLL_MS)
  }

  /** @returns {Promise<Known>} */
  async #read(t, turns) {
    try {
      return { asked: turns, reply: await call(t, 'page.rows', { sessionId: this.#sessionId, turns }) }
    } catch ({ code, message }) {
      return code === 'unknown-id' ? { ...NOTHING, asked: turns } : { ...this.known, error: { code, message } }
    }
  }
}

/** Asks at once, since this page has just changed something. */
export function refresh() {
  for (const follower of followers.values()) follower.askIn(0)
}

/**
 * @param {Translate} t
 * @param {string} sessionId
 * @param {number} [turn] The turn whose row the caller shows.
 */
export function useRows(t, sessionId, turn) {
  const [shown, setShown] = React.useState({ sessionId, known: NOTHING })
  React.useEffect(() => {
    const follower = followers.get(sessionId) ?? new Follower(sessionId)
    const listener = { t, turn, show: known => setShown({ sessionId, known }) }
    followers.set(sessionId, follower)
    follower.listeners.add(listener)
    listener.show(follower.known)
    follower.askIn(0)
    return () => void follower.listeners.delete(listener)
  }, [sessionId, turn, t('lang')])
  return shown.sessionId === sessionId ? shown.known : NOTHING
}
