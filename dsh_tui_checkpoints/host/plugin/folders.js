// Where our own files are. base/installation.py has the same rule.
import { existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { dirname, join, resolve } from 'node:path'

export const dshHome = () => resolve((process.env.DSH_HOME || '~/.dsh').replace(/^~(?=$|[/\\])/, homedir))

export const ownFolder = () => join(dshHome(), 'checkpoints')

/** What to type to run our command, which need not be on PATH. It is beside `python`, if that is given. */
export function commandFor(python) {
  const name = process.platform === 'win32' ? 'dsh-checkpoints.exe' : 'dsh-checkpoints'
  const path = join(python ? dirname(python) : join(ownFolder(), 'bin'), name)
  if (!existsSync(path)) return 'dsh-checkpoints'
  return /\s/.test(path) ? `"${path}"` : path
}

/** Gives undefined if the file cannot be read. */
export function read(file) {
  try {
    return readFileSync(file, 'utf8')
  } catch {
    return undefined
  }
}
