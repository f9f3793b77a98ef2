// The review dialog: a turn's changes, or all that is unreviewed, to keep, reject and comment on.
import { CommentList } from './page-comments.js'
import { FileList, Filter, lineCounts } from './page-files.js'
import { refresh, useRows } from './page-following.js'
import { h, React, ui } from './page-host.js'
import { alert, button, Dialog, writeAlert } from './page-parts.js'
import { PlanDialog } from './page-plan.js'
import { call, useLoad, useWriting } from './page-requests.js'
import { ReviewedFile } from './page-review-file.js'
import { onReviewKey, useLanding } from './page-review-keys.js'
import { useUndoDialog } from './page-undo.js'

/** @import { Translate } from './page-host.js' */
/** @import { CommentRequest, KeepReply, Outcome, ReviewRequest, ReviewView, Target } from './protocol.js' */
/** @typedef {Omit<ReviewRequest, 'sessionId' | 'place'>} Wishes */
/** @typedef {Omit<Target, 'reviewId'>} Part */

/**
 * @typedef {object} Actions What the parts of the dialog can ask for. A promise tells whether it was done.
 * @property {(part: Part) => void} keep
 * @property {(part: Part) => void} reject
 * @property {(comment: Omit<CommentRequest, 'reviewId'>) => Promise<boolean>} comment
 * @property {(number: number, text: string) => Promise<boolean>} editComment
 */

/**
 * The view, and two ways to change it: `show` another part of the same list, or `reload` the list.
 * @param {Translate} t
 * @param {{ sessionId: string, place: string }} where
 * @param {number} turn
 */
function useView(t, where, turn) {
  const [wishes, setWishes] = React.useState(/** @type {Wishes} */ ({ turn, filter: '', moveOn: true }))
  const { value: view, error, loading } = useLoad(() => call(t, 'review.view', { ...where, ...wishes }), [wishes])
  /** @type {(more: Wishes) => void} What is still on its way stays wished for; else the shown file stays. */
  const change = more => setWishes(old => ({
    ...old,
    // A wish that was made since this was drawn is on its way too.
    ...(loading || old !== wishes ? {} : { reviewId: view?.reviewId, path: view?.shown?.file.path, moveOn: false }),
    ...more,
  }))
  const latest = React.useRef(change)
  latest.current = change
  /** @param {Wishes} [more] */
  const reload = more => latest.current({ reviewId: null, ...more })

  // Other tabs and programs change the store, and the user may have edited a file in another window.
  const { revision } = useRows(t, where.sessionId).reply
  const known = React.useRef('')
  React.useEffect(() => {
    if (known.current) reload()
    known.current = revision
  }, [revision])
  React.useEffect(() => {
    const onFocus = () => reload()
    window.addEventListener('focus', onFocus)
    return () => window.removeEventListener('focus', onFocus)
  }, [])
  return { view, error, loading, wishes, show: change, reload }
}

/** @param {{ t: Translate, view: ReviewView, filter?: string, show: (wishes: Wishes) => void }} props */
function Files({ t, view: { files, paging, shown, total }, filter, show }) {
  const draw = (file, stop) => {
    const isShown = file.path === shown?.file.path
    const choose = () => isShown || show({ path: file.path, moveOn: false })
    return h('li', { key: file.path },
      h('button', { ...stop, className: 'cp-file cp-pick', 'aria-current': isShown, onClick: choose, onFocus: choose },
        h('span', { className: 'cp-name' }, file.name),
        !file.open && file.hasDiff && h('span', { role: 'img', 'aria-label': t('settled'), title: t('settled') }, '✓'),
        lineCounts(file)))
  }
  const current = Math.max(files.findIndex(file => file.path === shown?.file.path), 0)
  const setPage = page => show({ page, path: null, moveOn: false })
  return h('div', { className: 'cp-side' },
    (total > 1 || filter) && h(Filter, { t, value: filter, onChange: text => show({ filter: text, page: 0, path: null }) }),
    h(FileList, { t, files, paging, current, setPage, draw }))
}

/**
 * What the last keep or reject did, and the button that takes it back.
 * @param {{ t: Translate, news: KeepReply | Outcome, takeBack: (keep: number) => void, undo: (undoId: string) => void }} props
 */
function News({ t, news, takeBack, undo }) {
  const { keep, undoId, complete } = { keep: null, undoId: null, complete: true, ...news }
  return h('div', { className: 'cp-bar' },
    h('span', { role: 'status', className: complete ? undefined : 'cp-warning' }, complete ? '' : '⚠ ', news.text),
    keep !== null && button(t('takeBack'), () => takeBack(keep)),
    undoId !== null && button(t('undoRestore'), () => undo(undoId)))
}

/**
 * With a filter, these act on its matches. They wait for those to be listed.
 * @param {{ t: Translate, view?: ReviewView, filter?: string, actions: Actions }} props
 */
function AllButtons({ t, view, filter = '', actions }) {
  const disabled = !view?.hasOpen || view.filter !== filter
  const count = view?.paging.matching
  const [keep, reject] = view?.filter.trim()
    ? [t('keepMatching', { count }), t('rejectMatching', { count })]
    : [t('keepAll'), t('rejectAll')]
  return h('div', { className: 'cp-bar' },
    button(keep, () => actions.keep({ filter }), { disabled }),
    button(reject, () => actions.reject({ filter }), { disabled }))
}

/** @param {{ t: Translate, sessionId: string, place: string, turn: number, onClose: () => void } & Record<string, any>} props */
export function ReviewDialog({ t, sessionId, place, turn, onClose, onHandedOver, inputActions, useInput }) {
  const where = { sessionId, place }
  const { view, error, loading, wishes, show, reload } = useView(t, where, turn)
  const writing = useWriting()
  const hasDraft = useInput(input => input.draft !== '')
  const [news, setNews] = React.useState(/** @type {KeepReply | Outcome | null} */ (null))
  /** A reject that must be looked at before it is applied. */
  const [rejecting, setRejecting] = React.useState(/** @type {Target | null} */ (null))
  const { undo: startUndo, undoDialog } = useUndoDialog(t, outcome => (setNews(outcome), reload()))
  const isCovered = Boolean(rejecting || undoDialog)
  const { body, land, hasLanded } = useLanding(view, loading || writing.busy || isCovered)

  /** @param {() => Promise<unknown>} work */
  async function act(work, moveOn = false) {
    let done = false
    await writing.run(() => work().then(() => (done = true)).finally(() => (refresh(), reload({ moveOn: moveOn && done }))))
    return done
  }
  /**
   * Until the focus has moved on, the screen still shows the hunk that was just settled, and a key must not hit that.
   * @type {(part: Part, work: (target: Target) => Promise<unknown>) => unknown}
   */
  const settle = (part, work) => view && hasLanded() && act(async () => {
    land({ path: part.path, from: part.item ?? 0 })
    await work({ reviewId: view.reviewId, ...part }).catch(error => {
      setNews(null)
      // The core advises another preview, which here is the diff that `act` loads again.
      throw error.code === 'stale-plan' ? new Error(t('stale')) : error
    })
  }, true)

  /** @type {Actions} */
  const actions = {
    keep: part => settle(part, target => call(t, 'review.keep', target).then(setNews)),
    reject: part => settle(part, async target => {
      const plan = part.path ? await call(t, 'review.reject', target) : null
      if (plan?.isPlain) setNews(await call(t, 'page.apply', { dialogId: plan.dialogId }))
      else setRejecting(target)
    }),
    comment: comment => act(() => call(t, 'review.comment', { reviewId: view?.reviewId ?? '', ...comment })),
    editComment: (number, text) => act(() => call(t, 'review.editComment', { ...where, number, text })),
  }
  /** @param {() => Promise<unknown>} work */
  const goBack = work => act(() => (land({}), work()))
  const takeBack = keep => goBack(() => call(t, 'review.takeBack', { ...where, keep }).then(setNews))
  const undo = undoId => goBack(() => startUndo(undoId))
  const handOver = () => writing.run(async () => {
    const { text, numbers } = await call(t, 'review.draft', where)
    const caret = inputActions.captureInsertion()
    const inserted = inputActions.insertText(hasDraft ? `\n\n${text}\n` : text, { ...caret, start: caret.end })
    if (!inserted) throw new Error(t('composerBusy'))
    await call(t, 'review.handedOver', { ...where, numbers })
    onHandedOver()
  })

  const scope = h(ui.SegmentedControl, {
    id: 'cp-scope',
    label: t('scope'),
    value: wishes.turn ? 'turn' : 'all',
    options: [{ value: 'turn', label: t('thisTurn', { turn }) }, { value: 'all', label: t('unreviewed') }],
    onChange: value => reload({ turn: value === 'turn' ? turn : null, moveOn: true }),
  })
  const comments = view?.comments ?? []
  const footer = [
    h('span', { className: 'cp-keys' }, t('keys')),
    comments.length > 0 && button(t('toComposer'), handOver, { size: 'md', variant: 'primary' }),
    button(t('done'), onClose, { size: 'md', disabled: writing.busy }),
  ]
  const onKeyDown = event => isCovered || onReviewKey(event, view, (path, last) => (land({ last }), show({ path, moveOn: false })))
  return h(React.Fragment, null,
    h(Dialog, { t, title: t('reviewTitle'), className: 'cp-review', footer, locked: writing.busy, onClose, onKeyDown },
      h('div', { ref: body, className: 'cp-body', 'aria-busy': loading || writing.busy },
        h('div', { className: 'cp-bar' },
          scope,
          h('span', { className: 'cp-summary' }, view?.summary ?? (!error && t('loading'))),
          h(AllButtons, { t, view, filter: wishes.filter, actions })),
        view && view.total > 0 && h('div', { className: 'cp-panes' },
          h(Files, { t, view, filter: wishes.filter, show }),
          view.shown && h(ReviewedFile, { key: view.shown.file.path, t, view, shown: view.shown, actions })),
        comments.length > 0 && h(CommentList, { t, comments, actions }),
        news && h(News, { t, news, takeBack, undo }),
        alert(error),
        writeAlert(t, writing.error))),
    undoDialog,
    rejecting && h(PlanDialog, {
      t,
      rejects: true,
      title: t('rejectTitle'),
      expected: [],
      open: () => call(t, 'review.reject', rejecting),
      onDone: outcome => (setNews(outcome), setRejecting(null), reload({ moveOn: true })),
      onClose: () => setRejecting(null),
    }))
}
