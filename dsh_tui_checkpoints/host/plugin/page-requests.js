// Calls the routes, and brings their answers into components.
import { React } from './page-host.js'
import { ROUTES } from './page-routes.js'

/** @import { Translate } from './page-host.js' */
/** @import { Refusal, Routes } from './protocol.js' */

/**
 * Fails with an error that is also a `Refusal`. Its code is `no-reply` if the server's answer never came.
 * @template {keyof Routes} Name
 * @param {Translate} t
 * @param {Name} route
 * @param {Routes[Name]['params']} params
 * @returns {Promise<Routes[Name]['result']>}
 */
export async function call(t, route, params) {
  const isPost = ROUTES[route] === 'POST'
  const query = new URLSearchParams({ .../** @type {{}} */ (isPost ? {} : params), lang: t('lang') })
  const post = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(params) }
  /** @type {Refusal} */
  let refusal
  try {
    const response = await fetch(`api/checkpoints.${route}?${query}`, isPost ? post : {})
    if (response.ok) return await response.json()
    refusal = await response.json().catch(() => ({ code: 'no-reply', message: `HTTP ${response.status}` }))
  } catch {
    refusal = { code: 'no-reply', message: t('noReply') }
  }
  throw Object.assign(new Error(refusal.message), { code: refusal.code })
}

/**
 * The `value` of the last request that succeeded, and the `error` of the one for the present `keys`.
 * @template T
 * @param {() => Promise<T>} request
 * @param {unknown[]} keys
 * @returns {{ value?: T, error?: Refusal, loading: boolean }}
 */
export function useLoad(request, keys) {
  const wanted = React.useMemo(() => ({}), keys)
  const [state, setState] = React.useState(/** @type {{ value?: T, error?: Refusal, answers?: object }} */ ({}))
  React.useEffect(() => {
    let current = true
    request().then(
      value => current && setState({ value, answers: wanted }),
      error => current && setState(({ value }) => ({ value, error, answers: wanted })))
    return () => void (current = false)
  }, [wanted])
  const loading = state.answers !== wanted
  return { value: state.value, error: loading ? undefined : state.error, loading }
}

/** Runs one write at a time, and drops any that is asked for meanwhile. */
export function useWriting() {
  const running = React.useRef(false)
  const [busy, setBusy] = React.useState(false)
  const [error, setError] = React.useState(/** @type {Refusal | undefined} */ (undefined))
  /** @param {() => Promise<unknown>} work */
  async function run(work) {
    if (running.current) return
    running.current = true
    setBusy(true)
    setError(undefined)
    await work().catch(setError)
    running.current = false
    setBusy(false)
  }
  return { run, busy, error, clearError: () => setError(undefined) }
}
