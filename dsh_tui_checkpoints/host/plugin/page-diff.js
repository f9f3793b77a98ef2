// Draws the lines of a diff, with their numbers, the host's syntax colours, and the changed words.
import { h, React, ui } from './page-host.js'

/** @import { Translate } from './page-host.js' */
/** @import { DiffLine, FileDiff } from './protocol.js' */
/** @typedef {{ text: string, style?: object }} Token */

const SIGNS = { same: ' ', removed: '-', added: '+' }
const MOST_COLOURED = 1500 // The highlighter holds up the page, so a hunk with more lines stays plain.

/**
 * Each side is coloured as one text, since a string or a comment can run over several lines.
 * @param {DiffLine[]} lines
 * @param {(code: string) => Token[][] | undefined} [highlight]
 */
function tokensByLine(lines, highlight) {
  /** @type {Map<DiffLine, Token[] | undefined>} */
  const found = new Map()
  for (const absent of lines.length <= MOST_COLOURED ? ['added', 'removed'] : []) {
    const side = lines.filter(line => line.kind !== absent)
    const tokens = highlight?.(side.map(line => line.parts.join('')).join('\n'))
    side.forEach((line, index) => found.set(line, tokens?.[index]))
  }
  return found
}

/**
 * The pieces of a line, cut wherever its colour changes or a changed word begins or ends.
 * A changed word has no syntax colour, since few of those can be read on its background.
 * @param {string[]} parts
 * @param {Token[]} tokens
 */
function pieces(parts, tokens) {
  const waiting = tokens.map(({ text, style }) => ({ length: text.length, style })).filter(token => token.length)
  return parts.map((part, key) => {
    const spans = []
    for (let start = 0; start < part.length;) {
      const token = waiting[0] ?? { length: Infinity, style: undefined }
      const text = part.slice(start, start + token.length)
      spans.push(h('span', { key: start, style: key % 2 ? undefined : token.style }, text))
      start += text.length
      if ((token.length -= text.length) === 0) waiting.shift()
    }
    return h(key % 2 ? 'mark' : 'span', { key }, spans)
  })
}

/**
 * @param {object} props
 * @param {string} props.path
 * @param {DiffLine[]} props.lines
 * @param {(line: DiffLine, index: number) => object} [props.lineProps]
 * @param {(line: DiffLine, index: number) => unknown} [props.below] What to draw under a line.
 */
export function Lines({ path, lines, lineProps, below }) {
  const highlight = ui.useCodeHighlighter?.(ui.languageForPath(path)) // An older host has none.
  const texts = React.useMemo(() => {
    const tokens = tokensByLine(lines, highlight)
    return lines.map(line => pieces(line.parts, tokens.get(line) ?? []))
  }, [lines, highlight])
  const digits = String(Math.max(...lines.slice(-50).flatMap(line => [line.old ?? 0, line.new ?? 0]))).length
  return h('div', { className: 'cp-lines', style: { '--cp-digits': digits } },
    lines.flatMap((line, index) => [
      h('div', { key: index, className: `cp-line cp-${line.kind}`, ...lineProps?.(line, index) },
        h('span', { className: 'cp-number' }, line.old),
        h('span', { className: 'cp-number' }, line.new),
        h('span', { className: 'cp-sign' }, SIGNS[line.kind]),
        h('code', null, texts[index])),
      below?.(line, index),
    ]))
}

/** @type {(t: Translate, diff: Pick<FileDiff, 'notes' | 'truncated'>) => unknown} */
export const diffNotes = (t, { notes, truncated }) =>
  [...notes, ...(truncated ? [t('cut')] : [])].map(note => h('p', { key: note, className: 'cp-diff-note' }, note))

/** @param {{ t: Translate, path: string, diff: FileDiff }} props */
export function Diff({ t, path, diff }) {
  return h('div', { className: 'cp-diff' },
    diff.hunks.map((hunk, key) => h('div', { key, className: 'cp-hunk' },
      hunk.title && h('div', { className: 'cp-hunk-head' }, hunk.title),
      h(Lines, { path, lines: hunk.lines }))),
    diffNotes(t, diff))
}
