// The entry point, in either of two places. `dsh plugin add` leaves this folder inside our source. `dsh-checkpoints
// install` makes a copy with a location.json, which is first brought up to date with the Python package. That is why
// this file imports the others only afterwards.
import { existsSync, readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const name = 'dsh-tui-checkpoints-bridge'

const here = fileURLToPath(new URL('.', import.meta.url))
const isCopy = !existsSync(join(here, '..', 'bootstrap.py'))

function read(folder, file) {
  try {
    return readFileSync(join(folder, file), 'utf8')
  } catch {
    return undefined
  }
}

function write(file, text) {
  const draft = join(here, `${file}.${process.pid}`)
  writeFileSync(draft, text)
  renameSync(draft, join(here, file))
}

const location = () => JSON.parse(read(here, 'location.json') ?? '{}')

/** Gives the text of the plugin in `source`, and updates a copy from it. Gives undefined if that fails. */
function refresh(source) {
  try {
    const files = readdirSync(source).filter(file => !file.startsWith('.')).sort().map(file => [file, read(source, file)])
    if (isCopy) {
      for (const [file, text] of files) if (text !== undefined && text !== read(here, file)) write(file, text)
      if (source !== location().source) write('location.json', JSON.stringify({ ...location(), source }))
    }
    return JSON.stringify(files)
  } catch {
    return undefined
  }
}

const loaded = refresh(isCopy ? location().source : here)

export async function apply(ctx, config) {
  const [{ start }, { privateEnvironment }] = await Promise.all([import('./bridge.js'), import('./environment.js')])
  const isCurrent = source => refresh(source) === loaded
  start(ctx, config, isCopy ? { python: () => location().python, isCurrent } : privateEnvironment(isCurrent))
}
