// dsh-TUI: puts text into the prompt, for the user to edit.
// Plugins have no call for that, so this uses the local socket that dsh-TUI offers to editors.
import { readFile } from 'node:fs/promises'
import { connect } from 'node:net'
import { homedir } from 'node:os'
import { join } from 'node:path'

/**
 * Fails if this process has no such socket.
 * @param {string} text
 */
export async function fillPrompt(text) {
  const servers = JSON.parse(await readFile(join(homedir(), '.dsh-tui', 'inject', 'servers.json'), 'utf8'))
  const { socketPath } = servers.findLast(server => server.pid === process.pid)
  await new Promise((resolve, reject) =>
    connect(socketPath).on('error', reject).on('close', resolve).end(`${JSON.stringify({ type: 'prompt.append', text })}\n`),
  )
}
