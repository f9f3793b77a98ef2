// The entry point. This folder is a copy, so it is first brought up to date with the Python package.
import { readdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'

export const name = 'dsh-tui-checkpoints-bridge'

const here = fileURLToPath(new URL('.', import.meta.url))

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

/** Copies the plugin from `source`, and gives its text. Gives undefined if that fails. */
function refresh(source) {
  try {
    const files = readdirSync(source).sort().map(file => [file, read(source, file)])
    for (const [file, text] of files) if (text !== undefined && text !== read(here, file)) write(file, text)
    if (source !== location().source) write('location.json', JSON.stringify({ ...location(), source }))
    return JSON.stringify(files)
  } catch {
    return undefined
  }
}

const loaded = refresh(location().source)

export async function apply(ctx, config) {
  const { start } = await import('./bridge.js')
  start(ctx, config, { python: () => location().python, isCurrent: source => refresh(source) === loaded })
}
