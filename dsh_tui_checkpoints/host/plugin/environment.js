// After `dsh plugin add` there is only our source. This finds a Python, with which host/bootstrap.py does the rest.
import { spawn } from 'node:child_process'
import { join } from 'node:path'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { dshHome, ownFolder, read } from './folders.js'
import { phrase } from './words.js'

/** @import { Installation } from './server.js' */
/** @typedef {{ step?: string, python?: string, failure?: string, detail?: string }} Answer */

const SOURCE = fileURLToPath(new URL('../../..', import.meta.url))
const BOOTSTRAP = ['-E', '-s', '-B', '-m', 'dsh_tui_checkpoints.host.bootstrap']
const PYTHONS = [
  ...['python3', 'python', 'python3.15'].map(name => [name]),
  ['py', '-3'],
  ['uv', 'run', '--no-project', '--python', '>=3.15', 'python'], // It downloads one if need be.
]

/**
 * Gives no `python` and no `failure` if this Python is missing or too old.
 * @param {string[]} command
 * @param {(step: string) => void} onStep
 * @returns {Promise<Answer>}
 */
function bootstrap([program, ...options], onStep) {
  return new Promise(resolve => {
    const child = spawn(program, options, {
      cwd: SOURCE,
      detached: process.platform !== 'win32', // The build is finished also if the host exits.
      env: { ...process.env, DSH_HOME: dshHome(), PYTHONHOME: undefined, PYTHONPATH: undefined },
      stdio: ['ignore', 'pipe', 'ignore'],
      windowsHide: true,
    })
    /** @type {Answer} */
    let unanswered = {}
    child.on('error', () => resolve({})).on('close', () => resolve(unanswered)).unref()
    createInterface({ input: /** @type {any} */ (child.stdout).unref() }).on('line', line => {
      const answer = /^\{"(step|python|failure)": .*\}$/.test(line) && JSON.parse(line)
      if (answer.step) {
        unanswered = { failure: 'interrupted' }
        onStep(answer.step)
      } else if (answer) resolve(answer)
    })
  }).catch(() => ({}))
}

/**
 * @param {Installation['isCurrent']} isCurrent
 * @returns {Installation}
 */
export function privateEnvironment(isCurrent) {
  let python

  /** @type {NonNullable<Installation['prepare']>} */
  async function prepare(check, progress) {
    const began = Date.now()
    let step
    const show = () => step && progress(phrase('building', phrase(step), `${Math.round((Date.now() - began) / 1000)}`))
    const onStep = next => ((step = next), show())
    const ticker = setInterval(show, 1000).unref()
    const tryWith = command => bootstrap([...command, ...BOOTSTRAP, ...(check ? ['--check'] : [])], onStep)

    // The Python that worked last time comes first: it may not be on this host's PATH.
    const known = read(join(ownFolder(), 'environments', 'python.txt'))?.trim()
    let outcome = known ? await tryWith([known]) : {}
    for (const command of PYTHONS) {
      if (outcome.python || (outcome.failure && outcome.failure !== 'noVenv')) break
      step = 'searching' // Only the ticker shows this, so a search that fails at once promises no setup.
      const answer = await tryWith(command)
      if (answer.python || answer.failure) outcome = answer
    }
    clearInterval(ticker)
    python = outcome.python
    return python ? undefined : phrase(outcome.failure ?? 'noPython', outcome.detail ?? '')
  }

  return { python: () => python, isCurrent, prepare }
}
