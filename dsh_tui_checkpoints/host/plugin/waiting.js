// Waiting for Python, but never for ever.

export const TIMED_OUT = Symbol('timed out')

/**
 * Waits for `promise`, but not past the time limit. Gives undefined if it fails or the user cancels.
 * @template T
 * @param {Promise<T>} promise
 * @param {number} ms
 * @param {AbortSignal} [signal]
 * @returns {Promise<T | typeof TIMED_OUT | undefined>}
 */
export function within(promise, ms, signal) {
  return new Promise(resolve => {
    const settle = value => {
      clearTimeout(timer)
      signal?.removeEventListener('abort', cancel)
      resolve(value)
    }
    const cancel = () => settle(undefined)
    const timer = setTimeout(settle, ms, TIMED_OUT)
    signal?.addEventListener('abort', cancel)
    if (signal?.aborted) cancel()
    promise.then(settle, cancel)
  })
}
