// The dialog that shows a plan and applies it. It keeps the user's choices; Python says what they come to.
import { Diff } from './page-diff.js'
import { FileList, Filter, lineCounts, notesOf } from './page-files.js'
import { refresh } from './page-following.js'
import { h, React } from './page-host.js'
import { alert, button, Dialog, Result, warning, writeAlert } from './page-parts.js'
import { call, useLoad, useWriting } from './page-requests.js'

/** @import { Translate } from './page-host.js' */
/** @import { Choice, Outcome, PlannedFile, PlanView, ViewRequest } from './protocol.js' */
/** @typedef {Required<Omit<ViewRequest, 'dialogId'>>} Wishes */

/** @type {Wishes} */
const NO_WISHES = { choices: [], conflicts: null, filter: '', page: 0 }
const CONFLICTS_OPENED = 5 // This many conflicts show their lines unasked.

/** @param {{ t: Translate, view: PlanView, path: string }} props */
function PlannedDiff({ t, view: { dialogId, conflicts }, path }) {
  const { value, error } = useLoad(() => call(t, 'page.diff', { dialogId, path, conflicts }), [dialogId, conflicts])
  if (value && !error) return h(Diff, { t, path, diff: value })
  return h('div', { className: 'cp-diff cp-diff-note' }, alert(error) || t('loading'))
}

/**
 * Space ticks the file, and Enter shows its lines.
 * @param {{ t: Translate, view: PlanView, file: PlannedFile, ticked: boolean, stop: object, tick: Function }} props
 */
function File({ t, view, file, ticked, stop, tick }) {
  const [open, setOpen] = React.useState(file.inConflict && view.files.indexOf(file) < CONFLICTS_OPENED)
  const canTick = file.box === 'ticked' || file.box === 'unticked'
  const toggle = () => setOpen(!open)
  const onKeyDown = event => event.key === 'Enter' && toggle()
  const box = { type: 'checkbox', 'aria-label': t('include', { path: file.path }), checked: ticked }
  const nameProps = { className: 'cp-name', ...(canTick ? { tabIndex: -1 } : stop) }
  return h('li', null,
    h('div', { className: 'cp-file' },
      file.box === 'none'
        ? h('span', { className: 'cp-no-box' })
        : h('input', canTick ? { ...box, ...stop, onKeyDown, onChange: () => tick(!ticked) } : { ...box, disabled: true }),
      file.hasDiff
        ? h('button', { ...nameProps, 'aria-expanded': open, onClick: toggle }, file.name)
        : h('span', nameProps, file.name),
      lineCounts(file)),
    notesOf(file),
    open && file.hasDiff && h(PlannedDiff, { t, view, path: file.path }))
}

/** @param {{ t: Translate, view: PlanView, wishes: Wishes, loading: boolean, wish: (more: Partial<Wishes>) => void }} props */
function Files({ t, view, wishes, loading, wish }) {
  const { choices, filter } = wishes
  /** @param {Choice} choice */
  const choose = choice => wish({ choices: [...choices, choice] })
  /** @param {PlannedFile} file A box follows the user's hand at once, before Python has answered. */
  function isTicked(file) {
    const last = loading ? choices.slice(view.choicesMade).findLast(choice => choice.path === file.path) : undefined
    return last?.ticked ?? file.box === 'ticked'
  }
  const draw = (file, stop) => h(File, {
    key: file.path, t, view, file, stop, ticked: isTicked(file), tick: ticked => choose({ path: file.path, ticked }),
  })
  return [
    view.selected && h('div', { key: 'bar', className: 'cp-bar' },
      view.total > 1 && h(Filter, { t, value: filter, onChange: text => wish({ filter: text, page: 0 }) }),
      button(t(filter ? 'allMatching' : 'all'), () => choose({ filter, ticked: true })),
      button(t(filter ? 'noneMatching' : 'none'), () => choose({ filter, ticked: false })),
      h('span', { role: 'status' }, view.selected)),
    h(FileList, { key: 'files', t, files: view.files, paging: view.paging, setPage: page => wish({ page }), draw }),
  ]
}

function ConflictChoice({ t, question, chosen, choose }) {
  return h('fieldset', { className: 'cp-choice' },
    h('legend', null, question),
    ['leave', 'markers'].map(value => h('label', { key: value },
      h('input', { type: 'radio', name: 'cp-conflicts', checked: chosen === value, onChange: () => choose(value) }),
      t(value))))
}

/** The names that the plan is likely to list, while it is being made. */
function Expected({ t, names }) {
  return [
    h('p', { key: 'note', className: 'cp-quiet' }, t('planning')),
    names.length > 0 && h('div', { key: 'names', className: 'cp-list' }, h('ul', { className: 'cp-files cp-expected' },
      names.map(name => h('li', { key: name, className: 'cp-name' }, name)))),
  ]
}

/**
 * @param {object} props
 * @param {Translate} props.t
 * @param {string} props.title
 * @param {boolean} [props.rejects] Its main button reads "Reject".
 * @param {string[]} props.expected
 * @param {() => Promise<PlanView>} props.open Makes the plan, and makes it anew after a refusal.
 * @param {(atSeq: number, outcome: Outcome | null) => Promise<void>} [props.fork] Follows the restore of a retry.
 * @param {(outcome: Outcome | null) => void} props.onDone
 * @param {() => void} props.onClose
 */
export function PlanDialog({ t, title, rejects, expected, open, fork, onDone, onClose }) {
  const [attempt, setAttempt] = React.useState(0)
  const [wishes, setWishes] = React.useState(NO_WISHES)
  /** A retry's restore is kept here, so that a fork that fails can be tried again without it. */
  const [restored, setRestored] = React.useState(/** @type {Outcome | null} */ (null))
  const writing = useWriting()
  const opening = React.useMemo(open, [attempt])
  const { value: view, error, loading } = useLoad(async () => {
    const first = await opening
    return wishes === NO_WISHES ? first : call(t, 'page.view', { dialogId: first.dialogId, ...wishes })
  }, [opening, wishes])
  /** @param {Partial<Wishes>} more */
  const wish = more => setWishes(old => ({ ...old, ...more }))
  const [replaced, setReplaced] = React.useState(/** @type {string | undefined} */ (undefined))
  // Ticks may run ahead of the view, since they are sent along. Another plan must be seen before it is applied.
  const isShown = view && view.dialogId !== replaced && view.conflicts === wishes.conflicts

  const apply = () => view && writing.run(async () => {
    const { choices, conflicts } = wishes
    const writes = !restored && (view.writes || loading)
    const outcome = writes ? await call(t, 'page.apply', { dialogId: view.dialogId, choices, conflicts }).finally(refresh) : restored
    if (fork && view.forkAt !== null) {
      setRestored(outcome)
      await fork(view.forkAt, outcome).catch(({ message }) => {
        throw Object.assign(new Error(t('noFork', { cause: message })), { code: 'no-fork' })
      })
    }
    onDone(outcome)
  })
  function previewAgain() {
    writing.clearError()
    setReplaced(view?.dialogId)
    setAttempt(attempt + 1)
  }

  const onlyForks = view && view.forkAt !== null && (restored || !view.writes)
  const failed = error || (writing.error && writing.error.code !== 'no-fork')
  const [verb, working] = rejects ? [t('reject'), t('rejecting')] : [t('restore'), t('working')]
  const [label, action, enabled] = failed
    ? [t('again'), previewAgain, true]
    : [writing.busy ? working : onlyForks ? t('forkOnly') : verb, apply, isShown && (view.writes || onlyForks)]
  const footer = [
    button(t('cancel'), () => (restored ? onDone(restored) : onClose()), { size: 'md', disabled: writing.busy, 'data-modal-autofocus': '' }),
    button(label, action, { size: 'md', variant: 'primary', disabled: !enabled, 'aria-disabled': writing.busy || undefined }),
  ]
  return h(Dialog, { t, title, footer, locked: writing.busy, onClose },
    h('div', { className: 'cp-body', 'aria-busy': loading || writing.busy },
      restored ? h(Result, { outcome: restored }) : view ? h(Plan, { t, view, wishes, loading, wish, frozen: writing.busy })
        : !error && h(Expected, { t, names: expected }),
      alert(error),
      writeAlert(t, writing.error)))
}

/** @param {Parameters<typeof Files>[0] & { frozen: boolean }} props */
function Plan({ frozen, ...props }) {
  const { t, view, wishes, wish } = props
  return h('fieldset', { className: 'cp-plan', disabled: frozen },
    h('p', { className: 'cp-quiet' }, view.about.join(' ')),
    view.warnings.map(warning),
    view.conflictQuestion && h(ConflictChoice, {
      t, question: view.conflictQuestion, chosen: wishes.conflicts, choose: conflicts => wish({ conflicts }),
    }),
    view.summary && h('p', null, view.summary),
    view.total > 0 ? h(Files, props) : h('p', null, t('nothing')))
}
